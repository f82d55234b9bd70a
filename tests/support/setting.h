// Numbers that lengthen or reseed a test, from the environment.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "engine/base/text.h"

namespace corepin::testing {

// Call it before starting any thread.
inline std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* const text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return text != nullptr ? parse_integer<std::uint64_t>(text).value() : otherwise;
}

}  // namespace corepin::testing
