// Sleeping on one word. Unlike a condition variable this has no lock, so a thread that is stopped
// anywhere in a wait holds up nobody.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>

namespace corepin {

using FutexWord = std::atomic<std::uint32_t>;

// Returns at once unless `word` is `seen`, and may return early for no reason.
inline void futex_wait(FutexWord& word, std::uint32_t seen, std::chrono::nanoseconds limit) {
  const timespec time{.tv_sec = limit / std::chrono::seconds(1),
                      .tv_nsec = (limit % std::chrono::seconds(1)).count()};
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, seen, &time);
}

inline void futex_wake_all(FutexWord& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

}  // namespace corepin
