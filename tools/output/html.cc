#include "tools/output/html.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "engine/base/error.h"
#include "tools/output/terminal.h"

namespace corepin::cli {
namespace {

constexpr std::string_view kCommonStyle = R"css(
:root { color-scheme: light dark; --page: #fff; --ink: #1c2128; --faint: #59636e; --line: #d1d9e0;
  --panel: #f6f8fa; --good: #1a7f37; --warn: #8a5a00; --bad: #b62324; }
@media (prefers-color-scheme: dark) { :root { --page: #10141a; --ink: #e6edf3; --faint: #9ba6b2;
  --line: #3d444d; --panel: #1a2029; --good: #4ac26b; --warn: #e3b341; --bad: #ff8580; } }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--page);
  max-width: 76rem; margin: 0 auto; padding: 1rem 1.25rem 3rem; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; } h2 { font-size: 1.2rem; margin: 2rem 0 .3rem; }
.scroll { overflow-x: auto; } table { border-collapse: collapse; font-size: .9rem; }
th, td { border-bottom: 1px solid var(--line); white-space: nowrap; } th { color: var(--faint); })css";

}  // namespace

std::string escape_html(std::string_view text) {
  std::string escaped;
  escaped.reserve(text.size());
  for (const char character : printable(text)) {
    if (character == '&' || character == '<' || character == '>' || character == '"' ||
        character == '\'') {
      escaped += fmt::format("&#{};", int{character});
    } else {
      escaped += character;
    }
  }
  return escaped;
}

std::string html_page(std::string_view title, std::string_view style, std::string_view body) {
  return fmt::format(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title><style>{1}{2}</style></head>
<body><h1>{0}</h1>
{3}</body></html>
)",
                     escape_html(title), kCommonStyle, style, body);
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
