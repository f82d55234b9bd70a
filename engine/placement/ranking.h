// Visits groups from the fewest free CPUs to the most, lowest index first on a tie.
#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/topology/groups.h"

namespace corepin {

[[gnu::noinline]] inline void sort_keys(std::uint32_t* keys, unsigned size) {
  std::sort(keys, keys + size);
}

// Calls `visit(index)` for each of `size` groups whose `count(index)` is not 0, until one returns
// true; returns whether one did. A lone group is visited uncounted. All counts are taken before the
// first visit.
template <unsigned kCapacity, class Count, class Visit>
bool visit_tightest_first(unsigned size, Count count, Visit visit) {
  // Most requests end in the first group or two, so select those and sort only if it drags on.
  constexpr unsigned kSelections = 6;
  constexpr unsigned kIndexBits = 16;
  constexpr std::uint32_t kIndexMask = (1U << kIndexBits) - 1;
  constexpr std::uint32_t kSpent = ~kIndexMask;  // where a count of 0 wraps to

  std::uint32_t keys[kCapacity];
  std::uint32_t least = size == 1 ? 0 : kSpent;
  if (size != 1) {
    for (unsigned index = 0; index < size; ++index) {
      keys[index] = (count(index) - 1) << kIndexBits | index;
      least = std::min(least, keys[index]);
    }
  }
  for (unsigned visited = 1; least < kSpent; ++visited) {
    if (visit(least & kIndexMask)) {
      return true;
    }
    if (visited == size) {
      break;
    }
    if (visited == kSelections) [[unlikely]] {
      sort_keys(keys, size);
    }
    if (visited >= kSelections) [[unlikely]] {
      least = keys[visited];
      continue;
    }
    // Keys up to the last one wrap round to the top.
    const std::uint32_t floor = least + 1;
    std::uint32_t gap = UINT32_MAX;
    for (unsigned index = 0; index < size; ++index) {
      gap = std::min(gap, keys[index] - floor);
    }
    least = floor + gap;
  }
  return false;
}

// Fills `order` with the indices below `size`, the largest amount first and the lowest index on a
// tie. They are nodes, usually 2 to 8, so each counts those ahead of it: that takes no
// branch on their values.
template <class Amount>
void order_largest_first(const Amount* amounts, unsigned size, std::uint8_t* order) {
  std::int32_t keys[kMaxNodes];
  for (unsigned index = 0; index < size; ++index) {
    keys[index] = static_cast<std::int32_t>(amounts[index] * kMaxNodes + (kMaxNodes - 1 - index));
  }
  for (unsigned index = 0; index < size; ++index) {
    unsigned ahead = 0;
    for (unsigned other = 0; other < size; ++other) {
      ahead += keys[other] > keys[index] ? 1 : 0;
    }
    order[ahead] = static_cast<std::uint8_t>(index);
  }
}

}  // namespace corepin
