// Arithmetic on one 64-bit word of a set.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace corepin {

using Word = std::uint64_t;

inline constexpr unsigned kWordBits = 64;
inline constexpr std::size_t kCacheLine = 64;

constexpr Word bit(unsigned index) { return Word{1} << index; }
constexpr Word bits_below(unsigned count) { return count < kWordBits ? bit(count) - 1 : ~Word{0}; }
constexpr unsigned count_bits(Word word) { return static_cast<unsigned>(std::popcount(word)); }
constexpr unsigned lowest_bit(Word word) { return static_cast<unsigned>(__builtin_ctzll(word)); }
constexpr unsigned highest_bit(Word word) {
  return kWordBits - 1 - static_cast<unsigned>(__builtin_clzll(word));
}

template <class Number>
constexpr Number divide_up(Number amount, Number unit) {
  return (amount + unit - 1) / unit;
}

// `for (unsigned index : SetBits(word))` visits the set bits in ascending order.
class SetBits {
 public:
  constexpr explicit SetBits(Word word) : rest_(word) {}
  constexpr SetBits begin() const { return *this; }
  static constexpr SetBits end() { return SetBits(0); }
  constexpr unsigned operator*() const { return lowest_bit(rest_); }
  constexpr void operator++() { rest_ &= rest_ - 1; }
  constexpr bool operator==(const SetBits&) const = default;

 private:
  Word rest_;
};

}  // namespace corepin
