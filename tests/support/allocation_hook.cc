#include "tests/support/allocation_hook.h"

#include <cstddef>

using corepin::testing::before_allocation;

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t items, std::size_t size);
void* __libc_realloc(void* memory, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) noexcept { return before_allocation(), __libc_malloc(size); }
void* calloc(std::size_t items, std::size_t size) noexcept {
  return before_allocation(), __libc_calloc(items, size);
}
void* realloc(void* memory, std::size_t size) noexcept {
  return before_allocation(), __libc_realloc(memory, size);
}
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return before_allocation(), __libc_memalign(alignment, size);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
