// Small pieces of text handling that every reader needs.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>
#include <vector>

namespace corepin {

inline std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const auto first = text.find_first_not_of(kSpace);
  return first == std::string_view::npos
             ? std::string_view()
             : text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

// Visits the trimmed pieces between separators, empty ones included.
template <class Visit>
void for_each_piece(std::string_view text, char separator, Visit visit) {
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    visit(trim(text.substr(0, end)));
    text.remove_prefix(end + 1);
  }
  visit(trim(text));
}

inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for_each_piece(text, separator, [&](std::string_view piece) { pieces.push_back(piece); });
  return pieces;
}

// Nothing unless the whole text is one number that fits.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

}  // namespace corepin
