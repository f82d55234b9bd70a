// Pieces that every page needs.
#pragma once

#include <string>
#include <string_view>

namespace corepin::cli {

// Safe as an element's content and inside a quoted attribute.
std::string escape_html(std::string_view text);

// A whole page, which needs no other file and may run no script. `style` and `body` follow the
// colours, type and heading that all pages share.
std::string html_page(std::string_view title, std::string_view style, std::string_view body);

// Creates or replaces the file; "-" is standard output. Throws Error.
void write_page(const std::string& path, std::string_view page);

}  // namespace corepin::cli
