// The one exception type, for work off the hot path: reading files, opening, checkpoints.
//
// The message is complete and ready for a person: it names the file, the field and the cause.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace corepin {

enum class ErrorKind {
  kInvalid,      // bad input
  kLimit,        // input past a stated limit
  kIo,           // the system refused a read or write
  kLocked,       // another engine has the state directory
  kDamaged,      // stored state that cannot be read
  kUnsupported,  // a newer format, or something this host lacks
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(kind, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void invalid(fmt::format_string<Args...> format, Args&&... args) {
  fail(ErrorKind::kInvalid, format, std::forward<Args>(args)...);
}

// Runs `work`, putting "place: " before the message of any Error that it throws.
template <class Work>
decltype(auto) within(std::string_view place, Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", place, error.what());
  }
}

}  // namespace corepin
