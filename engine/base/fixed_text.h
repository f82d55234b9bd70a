// Text in a fixed buffer, for messages made where nothing may be allocated. Overflow is cut off.
#pragma once

#include <fmt/core.h>
#ifdef __clang__
// Clang and the GCC that built libfmt name format_to_n's worker differently; this defines it here.
#include <fmt/format.h>
#endif

#include <algorithm>
#include <string_view>

namespace corepin {

template <std::size_t kCapacity>
class FixedText {
 public:
  std::string_view view() const { return {text_, size_}; }
  bool empty() const { return size_ == 0; }

  void assign(std::string_view text) { size_ = text.copy(text_, kCapacity); }

  template <class... Args>
  void append(fmt::format_string<Args...> format, Args&&... args) {
    const auto room = kCapacity - size_;
    size_ += std::min(
        room, fmt::format_to_n(text_ + size_, room, format, std::forward<Args>(args)...).size);
  }

 private:
  std::size_t size_ = 0;
  char text_[kCapacity];
};

}  // namespace corepin
