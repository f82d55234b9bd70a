// Pieces that every page needs.
#pragma once

#include <string>
#include <string_view>

namespace corepin::cli {

// Safe as an element's content and inside a quoted attribute.
std::string escape_html(std::string_view text);

// Creates or replaces the file; "-" is standard output. Throws Error.
void write_page(const std::string& path, std::string_view page);

}  // namespace corepin::cli
