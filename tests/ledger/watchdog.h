// Runs code in a child process, which is ended if that code allocates, locks or makes a system
// call. Linking this replaces malloc, so it cannot be used with a sanitizer.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace corepin::testing {

struct Watched {
  // "allocation", "lock", "system call N", or how the child died; empty if it did none of these.
  std::string offence;
  std::size_t stack_bytes = 0;  // the most that a thread used
};

// In the child, calls `prepare` unwatched, and then `work` on each of `threads` new threads.
Watched watch(const std::function<void()>& prepare, const std::function<void(unsigned)>& work,
              unsigned threads = 1);

// Zeroed memory that later children share with this process, and that is never freed.
void* shared_memory(std::size_t bytes);

}  // namespace corepin::testing
