// Independent pieces of work, spread over the CPUs by oneTBB.
#pragma once

#include <cstddef>

#include "engine/base/function_ref.h"

namespace corepin {

struct Workers {
  unsigned jobs;  // 0: one for each CPU that this process may use
  // Called from any thread, as pieces finish.
  FunctionRef<void(std::size_t done, std::size_t total)> progress;

  // Calls work(0) to work(count - 1). If any throw, the earliest one's exception is rethrown, so
  // that a run says the same however its threads fall.
  void run(std::size_t count, FunctionRef<void(std::size_t)> work) const;
};

}  // namespace corepin
