// A pair under each lock, from one thread.
#include <tbb/spin_mutex.h>

#include <thread>

#include "bench/support/locked_engine.h"
#include "bench/support/rounds.h"

namespace corepin::bench {
namespace {

template <class Mutex>
struct Alone : LockedEngine<Mutex>, LockedPlayer<Mutex> {
  explicit Alone(const Workload& workload)
      : LockedEngine<Mutex>(workload), LockedPlayer<Mutex>(this) {}
  using LockedPlayer<Mutex>::allocate;
  using LockedPlayer<Mutex>::release;
};

}  // namespace

void register_benchmarks(const Run& run) {
  // Until a process has had a second thread, glibc's mutex is no lock at all.
  std::thread([] {}).join();
  register_rounds<Alone<std::mutex>>("mutex", run);
  register_rounds<Alone<tbb::spin_mutex>>("spin_mutex", run);
}

}  // namespace corepin::bench
