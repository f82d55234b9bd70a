// One test in one scenario: its threads, their priority, and the noise around them.
//
// Nothing here outlives the process. It sets the affinity and priority of its own threads, locks
// its memory, and holds /dev/cpu_dma_latency open, which the kernel undoes at any exit.
#pragma once

#include <atomic>

#include "engine/base/function_ref.h"
#include "tools/latency/loops.h"
#include "tools/latency/scenario.h"

namespace corepin::latency {

enum class Test { kTimer, kBusy, kCalls };

struct Settings {
  Nanoseconds duration = 5 * kSecond;  // of each trial
  Nanoseconds interval = kMillisecond;
  std::uint64_t rate = 100'000;           // calls a second
  unsigned priority = 80;                 // SCHED_FIFO; 0 asks for none
  std::optional<unsigned> noise_threads;  // without a number, one for each shared CPU
  bool allow_deep_idle = false;
};

struct ThreadResult {
  std::optional<unsigned> cpu;  // none when unpinned
  std::uint64_t samples = 0;
  Nanoseconds max = 0;
};

struct Trial {
  Test test = Test::kTimer;
  Samples samples;  // of all its threads
  std::vector<ThreadResult> threads;
  unsigned noise_threads = 0;
  bool realtime_asked = false;
  // What the system granted.
  bool realtime = false;
  bool memory_locked = false;
  bool deep_idle_blocked = false;
};

// Moves the calling thread to the scenario's shared CPUs, where it calls `progress` a few times a
// second with the time since the start. Ends early once `stop` is set. Throws Error.
Trial run_trial(Test test, const Scenario& scenario, const Settings& settings,
                const std::atomic<bool>& stop, FunctionRef<void(Nanoseconds)> progress);

}  // namespace corepin::latency
