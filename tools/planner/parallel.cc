#include "tools/planner/parallel.h"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>

namespace corepin {

void Workers::run(std::size_t count, FunctionRef<void(std::size_t)> work) const {
  std::atomic<std::size_t> done = 0;
  std::atomic<std::size_t> first_failed = count;
  std::mutex failure_lock;
  std::exception_ptr failure;
  const auto attempt = [&](std::size_t index) {
    if (index > first_failed) {
      return;
    }
    try {
      work(index);
      progress(++done, count);
    } catch (...) {
      const std::lock_guard lock(failure_lock);
      if (index < first_failed) {
        first_failed = index;
        failure = std::current_exception();
      }
    }
  };
  const auto available = static_cast<unsigned>(tbb::info::default_concurrency());
  tbb::task_arena arena(static_cast<int>(jobs == 0 ? available : std::min(jobs, available)));
  arena.execute([&] { tbb::parallel_for(std::size_t{0}, count, attempt); });
  if (failure) {
    std::rethrow_exception(failure);
  }
}

}  // namespace corepin
