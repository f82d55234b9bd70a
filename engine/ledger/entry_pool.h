// The ledger's memory: fixed entries of atomic words, named by index, and the rule for reusing
// them.
//
// An entry is written once by the call that claimed it and never changes while it can be reached.
// A reader may still be looking at one that has been reused. Every word keeps its meaning from use
// to use, so what it reads is then wrong but in range, and it finds out before acting on it.
#pragma once

#include <algorithm>
#include <atomic>

#include "engine/ledger/shape.h"

namespace corepin {

template <class Env>
class EntryPool : public EntryFields {
 public:
  using Cell = typename Env::template Atomic<Word>;

  static constexpr Word kHeld = ~Word{0};
  static constexpr Word kNoPin = ~Word{0};

  struct Claim {
    Cell* cells = nullptr;  // null if there is none
    unsigned entry = 0;
  };

  explicit EntryPool(const LedgerShape& shape)
      : stride_(shape.layout.stride()),
        size_(static_cast<unsigned>(shape.entries())),
        shape_(shape),
        near_(std::size_t{size_} * stride_, shape.page_in_near),
        far_(std::size_t{size_} * shape.far_words, shape.page_in_far),
        hints_(std::size_t{shape.lanes} * kLaneCells, shape.page_in_near) {
    pin_.store(kNoPin, std::memory_order_relaxed);
  }

  const LedgerShape& shape() const { return shape_; }
  // `stride` is the layout's.
  Cell* cells(unsigned entry, std::size_t stride) const { return near_.data() + entry * stride; }
  Cell* cells(unsigned entry) const { return cells(entry, stride_); }

  // Walks an entry's name and body, which may run on into its far words.
  class Cursor {
   public:
    // `start` counts from the start of the entry.
    Cursor(const EntryPool& pool, unsigned entry, unsigned start)
        : next_(pool.cells(entry) + start),
          end_(pool.cells(entry) + pool.stride_),
          pool_(pool),
          entry_(entry) {}

    Word read() { return advance().load(std::memory_order_relaxed); }
    void write(Word word) { advance().store(word, std::memory_order_relaxed); }

   private:
    Cell& advance() {
      if (next_ == end_) [[unlikely]] {
        next_ = pool_.far_.data() + std::size_t{entry_} * pool_.shape_.far_words;
        end_ = nullptr;
      }
      return *next_++;
    }

    Cell* next_;
    Cell* end_;
    const EntryPool& pool_;
    unsigned entry_;
  };

  // This thread's memory of which entries it retired last. It is advice, so all of it is relaxed.
  Cell* lane() const {
    return hints_.data() + std::size_t{Env::thread_hash() & (shape_.lanes - 1)} * kLaneCells;
  }

  // No entry if every one was in use when it was looked at.
  Claim claim(Cell* lane, std::size_t stride) {
    // Read once: the pool has room for what one pin keeps, and a scan must not honour two.
    const Word pin = pin_.load(std::memory_order_relaxed);
    const Word top = lane[kTop].load(std::memory_order_relaxed) - 1;
    lane[kTop].store(top, std::memory_order_relaxed);
    const auto entry = static_cast<unsigned>(lane[top % kRing].load(std::memory_order_relaxed));
    const Claim claim{cells(entry, stride), entry};
    return try_claim(claim.cells, pin) ? claim : scan(lane, pin);
  }

  // Only for the call that has claimed the entry.
  static void raise_born(Cell* cell, Word version) {
    cell[kBorn].store(std::max(version, cell[kBorn].load(std::memory_order_relaxed)),
                      std::memory_order_relaxed);
  }

  // `cell` is the entry's first, and `version` the one that unlinked it, or 0 if it was never
  // published. Whether `really` holds is often a coin toss, so it picks where to write and is not
  // branched on.
  static void retire(Cell* lane, unsigned entry, Cell* cell, Word version, bool really = true) {
    Cell* const targets[] = {lane + kIgnored, cell + kMark};
    // Release, paired with the acquire in try_claim(): whoever reuses this entry must already see
    // the root that unlinked it, or a reader could accept a torn view.
    targets[really]->store(version, std::memory_order_release);
    const Word top = lane[kTop].load(std::memory_order_relaxed);
    lane[top % kRing].store(entry, std::memory_order_relaxed);
    lane[kTop].store(top + really, std::memory_order_relaxed);
  }

  // Asks that what versions `version` to `version + pin_slack` can reach be left alone. A pin only
  // helps a cut to finish and never makes it right, so it is relaxed and may be taken over.
  void pin(Word version, bool take_over) {
    Word none = kNoPin;
    if (!pin_.compare_exchange_strong(none, version, std::memory_order_relaxed) && take_over) {
      pin_.store(version, std::memory_order_relaxed);
    }
  }
  void unpin(Word version) {
    pin_.compare_exchange_strong(version, kNoPin, std::memory_order_relaxed);
  }

 private:
  enum Lane : unsigned { kRing = 32, kTop = kRing, kCursor, kIgnored, kLaneCells = 48 };

  bool try_claim(Cell* cell, Word pin) {
    Word mark = cell[kMark].load(std::memory_order_relaxed);
    const bool in_use =
        mark == kHeld ||
        (mark > pin && cell[kBorn].load(std::memory_order_relaxed) <= pin + shape_.pin_slack);
    if (in_use || !cell[kMark].compare_exchange_strong(mark, kHeld, std::memory_order_acquire))
        [[unlikely]] {
      return false;
    }
    // Past every version that could reach the entry, even if this call gives it back unwritten.
    raise_born(cell, mark);
    return true;
  }

  [[gnu::noinline]] Claim scan(Cell* lane, Word pin) {
    // Lanes start apart, so that threads do not race for the same entries.
    const Word home = (lane - hints_.data()) / kLaneCells * size_ / shape_.lanes;
    const Word cursor = lane[kCursor].load(std::memory_order_relaxed);
    for (unsigned step = 0; step < size_; ++step) {
      const auto entry = static_cast<unsigned>((home + cursor + step) % size_);
      if (try_claim(cells(entry), pin)) {
        lane[kCursor].store(cursor + step + 1, std::memory_order_relaxed);
        return {cells(entry), entry};
      }
    }
    return {};
  }

  const std::size_t stride_;
  const unsigned size_;
  const LedgerShape shape_;
  typename Env::template Array<Word> near_;
  typename Env::template Array<Word> far_;
  typename Env::template Array<Word> hints_;
  // On its own line: every claim reads it, and a cut writes it.
  alignas(kCacheLine) Cell pin_;
};

}  // namespace corepin
