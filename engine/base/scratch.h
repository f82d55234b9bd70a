// Stack space sized at run time, for a path that may not allocate.
#pragma once

#include <alloca.h>

#include <cstddef>

namespace corepin {

// Calls `work` with uninitialized room for `count` of T. Callers bound `count` first. Room for the
// largest pod on the largest machine would be 300 KB; this takes only what is needed.
template <class T, class Work>
[[gnu::noinline]] auto with_scratch(std::size_t count, const Work& work) {
  return work(static_cast<T*>(alloca(count * sizeof(T) + 1)));
}

}  // namespace corepin
