// The two small arrays inside a ledger entry, packed into its atomic words. All access is relaxed.
#pragma once

#include <atomic>

#include "engine/base/bits.h"

namespace corepin {

// Entry indices, four to a word.
struct Indices {
  static constexpr unsigned kBits = 16;
  static constexpr unsigned kAWord = kWordBits / kBits;

  static unsigned get(const auto* cells, unsigned place) {
    return static_cast<std::uint16_t>(cells[place / kAWord].load(std::memory_order_relaxed) >>
                                      place * kBits % kWordBits);
  }
  static void set(auto* cells, unsigned place, unsigned index) {
    const unsigned shift = place * kBits % kWordBits;
    const Word others =
        cells[place / kAWord].load(std::memory_order_relaxed) & ~(bits_below(kBits) << shift);
    cells[place / kAWord].store(others | Word{index} << shift, std::memory_order_relaxed);
  }
  // `count` is a multiple of kAWord.
  static void copy(const auto* from, auto* to, unsigned count) {
#pragma GCC unroll 4
    for (std::size_t word = 0; word < count / kAWord; ++word) {
      to[word].store(from[word].load(std::memory_order_relaxed), std::memory_order_relaxed);
    }
  }
};

// The records of one hash bucket, in blocks of eight: a word with a tag byte for each, then their
// entries. A look-up compares eight tags at once, and takes no branch on how many are there.
struct BucketList {
  static constexpr unsigned kBlock = 8;
  static constexpr unsigned kBlockWords = 1 + kBlock / Indices::kAWord;

  static constexpr unsigned words_for(unsigned records) {
    return divide_up(records, kBlock) * kBlockWords;
  }
  // The top bit tells a tag from a vacancy.
  static Word tag_of(Word hash) { return hash >> 56U | 0x80U; }

  // Calls accept(place, entry) for each record that may have this tag, until it returns true.
  template <class Accept>
  static void find(const auto* list, unsigned blocks, Word tag, Accept accept) {
    unsigned block = 0;
    do {
      const Word differences = tags(list, block) ^ tag * kLowBits;
      for (const unsigned top : SetBits((differences - kLowBits) & ~differences & kTopBits)) {
        if (accept(block * kBlock + top / 8,
                   Indices::get(list + block * kBlockWords + 1, top / 8))) {
          return;
        }
      }
    } while (++block < blocks);
  }

  template <class Visit>
  static void for_each(const auto* list, unsigned blocks, Visit visit) {
    for (unsigned block = 0; block < blocks; ++block) {
      for (const unsigned top : SetBits(tags(list, block) & kTopBits)) {
        visit(Indices::get(list + block * kBlockWords + 1, top / 8));
      }
    }
  }

  static void copy(const auto* from, auto* to, unsigned blocks) {
    do {
#pragma GCC unroll 3
      for (unsigned word = 0; word < kBlockWords; ++word) {
        (to++)->store((from++)->load(std::memory_order_relaxed), std::memory_order_relaxed);
      }
    } while (--blocks != 0);
  }

  // The first vacant place. If the blocks are full, that is the start of the next.
  static unsigned vacancy(const auto* list, unsigned blocks) {
    unsigned block = 0;
    do {
      if (const Word vacant = ~tags(list, block) & kTopBits) [[likely]] {
        return block * kBlock + lowest_bit(vacant) / 8;
      }
    } while (++block < blocks);
    return block * kBlock;
  }
  static void add_block(auto* list, std::size_t block) {
    list[block * kBlockWords].store(0, std::memory_order_relaxed);
  }

  static void set(auto* list, unsigned place, Word tag, unsigned entry) {
    auto* const block = list + place / kBlock * kBlockWords;
    block->store(tags(block, 0) | tag << place % kBlock * 8, std::memory_order_relaxed);
    Indices::set(block + 1, place % kBlock, entry);
  }
  static void clear(auto* list, unsigned place) {
    auto* const block = list + place / kBlock * kBlockWords;
    block->store(tags(block, 0) & ~(Word{0xFF} << place % kBlock * 8), std::memory_order_relaxed);
  }
  static bool is_empty(const auto* list, unsigned block) { return tags(list, block) == 0; }

 private:
  static constexpr Word kLowBits = 0x0101010101010101;
  static constexpr Word kTopBits = kLowBits << 7U;

  static Word tags(const auto* list, std::size_t block) {
    return list[block * kBlockWords].load(std::memory_order_relaxed);
  }
};

}  // namespace corepin
