// Moving bits to and from the places of a mask, where the processor does that in one step.
#pragma once

#include "engine/base/bits.h"

namespace corepin {

#if defined(__x86_64__)

// Assembly, so that one build serves processors with and without these instructions.
[[gnu::visibility("hidden")]] extern const bool kCanDeposit;

// The low bits of `bits`, spread over the places of `mask`. Only if kCanDeposit.
inline Word deposit(Word bits, Word mask) {
  Word spread;
  asm volatile("pdep %2, %1, %0" : "=r"(spread) : "r"(bits), "rm"(mask));
  return spread;
}

// The reverse.
inline Word extract(Word bits, Word mask) {
  Word packed;
  asm volatile("pext %2, %1, %0" : "=r"(packed) : "r"(bits), "rm"(mask));
  return packed;
}

#else

inline constexpr bool kCanDeposit = false;
inline Word deposit(Word /*bits*/, Word /*mask*/) { __builtin_unreachable(); }
inline Word extract(Word /*bits*/, Word /*mask*/) { __builtin_unreachable(); }

#endif

// The `count` lowest set bits, or all of them if there are fewer.
inline Word lowest_bits(Word word, unsigned count) {
  if (kCanDeposit) [[likely]] {
    return deposit(bits_below(count), word);
  }
  if (count_bits(word) <= count) {
    return word;
  }
  Word rest = word;
  for (; count > 0; --count) {
    rest &= rest - 1;
  }
  return word ^ rest;
}

}  // namespace corepin
