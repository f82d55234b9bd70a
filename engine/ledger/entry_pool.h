// The ledger's memory: fixed entries of atomic words, named by index, and the rule for reusing
// them.
//
// An entry is written once by the call that claimed it and never changes while it can be reached.
// A reader may still be looking at one that has been reused. Every word keeps its meaning from use
// to use, so what it reads is then wrong but in range, and it finds out before acting on it.
#pragma once

#include <algorithm>
#include <atomic>

#include "engine/ledger/bucket_list.h"

namespace corepin {

struct LedgerShape {
  unsigned set_words;
  unsigned max_records;
  unsigned max_callers;
  unsigned buckets;         // a power of two, at least 4
  unsigned bucket_room;     // records in one
  unsigned near_words;      // of a record's name and body, kept beside the rest of its entry
  unsigned far_words;       // more of the body, kept apart so that it need not be paged in
  unsigned lanes = 64;      // a power of two
  unsigned pin_slack = 64;  // commits that may pass while a pin is being set
  bool page_in_near = true;
  bool page_in_far = false;
  std::uint64_t seed = 0;

  // Live entries, as many again kept by a pin, and three for each call in flight: the one that it
  // is writing, and two that it has unlinked but not yet retired.
  std::size_t entries() const {
    return std::size_t{2} * (max_records + buckets) + pin_slack + std::size_t{3} * max_callers + 1;
  }
};

// The fixed words of an entry. The bucket heads, free set, held set, bucket list, name and body
// follow.
struct EntryFields {
  enum Field : unsigned {
    kMark,  // kHeld, or the version that retired it
    kBorn,  // the version that published it; never falls
    kCounts,
    kRequested,
    kCharge,
    kGeneration,
    kHeads,
  };
};

// Where the parts of an entry start. A caller that knows these two as constants gets straight code.
struct EntryLayout {
  unsigned set_words;
  unsigned buckets;

  constexpr unsigned free_at() const { return EntryFields::kHeads + buckets / Indices::kAWord; }
  constexpr unsigned held_at() const { return free_at() + set_words; }
  constexpr unsigned list_at() const { return held_at() + set_words; }
  bool operator==(const EntryLayout&) const = default;
};

template <class Env>
class EntryPool : public EntryFields {
 public:
  using Cell = typename Env::template Atomic<Word>;

  static constexpr Word kHeld = ~Word{0};
  static constexpr Word kNoPin = ~Word{0};
  static constexpr unsigned kNoEntry = ~0U;

  struct Claim {
    unsigned entry = kNoEntry;
    Word not_before = 0;  // the least that its kBorn may become
  };

  explicit EntryPool(const LedgerShape& shape)
      : layout_{shape.set_words, shape.buckets},
        name_at_(layout_.list_at() + BucketList::words_for(shape.bucket_room)),
        stride_(divide_up<std::size_t>(name_at_ + shape.near_words, kLineWords) * kLineWords),
        size_(static_cast<unsigned>(shape.entries())),
        shape_(shape),
        near_(std::size_t{size_} * stride_, shape.page_in_near),
        far_(std::size_t{size_} * shape.far_words, shape.page_in_far),
        hints_(std::size_t{shape.lanes} * kLaneCells, shape.page_in_near) {
    pin_.store(kNoPin, std::memory_order_relaxed);
  }

  const LedgerShape& shape() const { return shape_; }
  Cell* cells(unsigned entry) const { return near_.data() + entry * stride_; }
  EntryLayout layout() const { return layout_; }
  unsigned name_at() const { return name_at_; }

  // Walks an entry's name and body, which may run on into its far words.
  class Cursor {
   public:
    Cursor(const EntryPool& pool, unsigned entry, unsigned offset)
        : next_(pool.cells(entry) + pool.name_at_ + offset),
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
  Claim claim(Cell* lane) {
    // Read once: the pool has room for what one pin keeps, and a scan must not honour two.
    const Word pin = pin_.load(std::memory_order_relaxed);
    const Word top = lane[kTop].load(std::memory_order_relaxed) - 1;
    lane[kTop].store(top, std::memory_order_relaxed);
    const Claim claim =
        try_claim(static_cast<unsigned>(lane[top % kRing].load(std::memory_order_relaxed)), pin);
    return claim.entry != kNoEntry ? claim : scan(lane, pin);
  }

  // `version` is the one that unlinked the entry, or 0 if it was never published. Whether `really`
  // holds is often a coin toss, so it picks where to write and is not branched on.
  void retire(Cell* lane, unsigned entry, Word version, bool really = true) {
    Cell* const targets[] = {lane + kIgnored, cells(entry) + kMark};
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
  static constexpr unsigned kLineWords = kCacheLine / sizeof(Word);
  enum Lane : unsigned { kRing = 32, kTop = kRing, kCursor, kIgnored, kLaneCells = 48 };

  Claim try_claim(unsigned entry, Word pin) {
    Cell* const cell = cells(entry);
    Word mark = cell[kMark].load(std::memory_order_relaxed);
    const bool in_use =
        mark == kHeld ||
        (mark > pin && cell[kBorn].load(std::memory_order_relaxed) <= pin + shape_.pin_slack);
    if (in_use || !cell[kMark].compare_exchange_strong(mark, kHeld, std::memory_order_acquire))
        [[unlikely]] {
      return {};
    }
    return {entry, std::max(mark, cell[kBorn].load(std::memory_order_relaxed))};
  }

  [[gnu::noinline]] Claim scan(Cell* lane, Word pin) {
    // Lanes start apart, so that threads do not race for the same entries.
    const Word home = (lane - hints_.data()) / kLaneCells * size_ / shape_.lanes;
    const Word cursor = lane[kCursor].load(std::memory_order_relaxed);
    for (unsigned step = 0; step < size_; ++step) {
      const Claim claim = try_claim(static_cast<unsigned>((home + cursor + step) % size_), pin);
      if (claim.entry != kNoEntry) {
        lane[kCursor].store(cursor + step + 1, std::memory_order_relaxed);
        return claim;
      }
    }
    return {};
  }

  const EntryLayout layout_;
  const unsigned name_at_;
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
