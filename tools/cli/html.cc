#include "tools/cli/html.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "engine/base/error.h"
#include "tools/cli/terminal.h"

namespace corepin::cli {

std::string escape_html(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"'";
  std::string escaped;
  for (const char character : printable(text)) {
    if (kSpecial.find(character) != std::string_view::npos) {
      escaped += fmt::format("&#{};", int{character});
    } else {
      escaped += character;
    }
  }
  return escaped;
}

void write_page(const std::string& path, std::string_view page) {
  if (path == "-") {
    print(page);
    return;
  }
  std::FILE* file = std::fopen(path.c_str(), "we");
  const bool written =
      file != nullptr && std::fwrite(page.data(), 1, page.size(), file) == page.size();
  if (file == nullptr || std::fclose(file) != 0 || !written) {
    fail(ErrorKind::kIo, "{}: cannot be written: {}", path, std::generic_category().message(errno));
  }
}

}  // namespace corepin::cli
