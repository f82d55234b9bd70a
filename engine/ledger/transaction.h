// One call's dealings with the ledger, about one name:
//
//   for (;;) {
//     transaction.read(...);
//     decide, from what was read alone;
//     if (nothing changes || transaction.put(...) != Commit::kLost) return;
//   }
//
// A change takes effect at its CAS, and anything else at its load of the root.
#pragma once

#include <span>

#include "engine/ledger/basic_ledger.h"
#include "engine/ledger/key.h"

namespace corepin {

enum class Commit : std::uint8_t {
  kDone,
  kLost,  // another call committed first: read again
  kFull,  // of records, or out of versions
  kBusy,  // more calls are in flight than the pool was sized for
};

// What the ledger itself knows of a record.
struct RecordHead {
  const Word* held;
  std::int64_t charge;
  Word generation;
};

template <class Env>
class BasicTransaction {
  using Ledger = BasicLedger<Env>;
  using Pool = typename Ledger::Pool;
  using Cell = typename Ledger::Cell;
  using Cursor = typename Pool::Cursor;

 public:
  // `step` is how far a commit moves the version: 0 while a new ledger is being filled.
  BasicTransaction(Ledger& ledger, std::string_view name, unsigned step = 1)
      : ledger_(ledger),
        pool_(ledger.pool_),
        key_(name, ledger.shape().seed),
        backoff_(ledger.board_),
        step_(step) {}
  BasicTransaction(const BasicTransaction&) = delete;
  BasicTransaction& operator=(const BasicTransaction&) = delete;
  ~BasicTransaction() {
    if (mine_ != kNone) [[unlikely]] {
      pool_.retire(pool_.lane(), mine_, 0);
    }
  }

  // Looks the name up at the newest version; `also` reads whatever else is wanted of that version.
  template <class Also>
  void read(Also also) {
    for (;; backoff_.lost()) {
      backoff_.before_attempt();
      root_ = ledger_.root();
      look_up();
      also();
      if (ledger_.still_at(root_)) [[likely]] {
        return;
      }
    }
  }

  // For read()'s `also`, or after it if confirm() follows.
  std::int64_t read_free(Word* free) const { return ledger_.read_free(root_, free); }
  Word read_generation() const { return load(record()[Pool::kGeneration]); }
  std::int64_t read_charge() const {
    return static_cast<std::int64_t>(load(record()[Pool::kCharge]));
  }
  void read_held(Word* held) const { ledger_.read_set(record() + pool_.held_at(), held); }
  void read_body(Word* body) const {
    Cursor cursor(pool_, found_, Key::words_for(key_.length()));
    for (unsigned word = 0; word < body_words_; ++word) {
      body[word] = cursor.read();
    }
  }
  // Copies the name of whoever holds `slot` into `name`, and returns its length.
  unsigned read_holder(unsigned slot, Word* name) const {
    unsigned length = 0;
    const auto check = [&](unsigned entry) {
      const Cell* const cell = pool_.cells(entry);
      if ((load(cell[pool_.held_at() + slot / kWordBits]) & bit(slot % kWordBits)) != 0) {
        length = Ledger::counts_of(cell).name_length;
        for (unsigned word = 0; word < Key::words_for(length); ++word) {
          name[word] = load(cell[pool_.name_at() + word]);
        }
      }
    };
    ledger_.for_each_entry(root_, check, [](unsigned) {});
    return length;
  }

  // Whether what has been read since read() is sound. If not, start again.
  bool confirm() {
    if (ledger_.still_at(root_)) {
      return true;
    }
    backoff_.lost();
    return false;
  }

  Word version() const { return root_.version(); }
  bool found() const { return found_ != kNone; }
  bool has_room() const {
    return found() || (records_ < shape().max_records && list_.listed < shape().bucket_room);
  }
  unsigned body_words() const { return found() ? body_words_ : 0; }

  // Gives the name this record, in place of any that it has. `write_body` is handed a function
  // to call with each word.
  template <class WriteBody>
  Commit put(const RecordHead& head, WriteBody write_body) {
    if (!has_room()) [[unlikely]] {
      return Commit::kFull;
    }
    return commit([&](Cell* mine, Counts& counts) {
      Cell* const free = mine + pool_.free_at();
      Cell* const held = mine + pool_.held_at();
      for (unsigned word = 0, words = shape().set_words; word < words; ++word) {
        store(free[word], load(free[word]) & ~head.held[word]);
        store(held[word], head.held[word]);
      }
      store(mine[Pool::kRequested], load(mine[Pool::kRequested]) + head.charge);
      store(mine[Pool::kCharge], head.charge);
      store(mine[Pool::kGeneration], head.generation);
      Cell* name = mine + pool_.name_at();
      key_.for_each_word([&](Word word) { store(*name++, word); });
      Cursor cursor(pool_, mine_, Key::words_for(key_.length()));
      write_body([&](Word word) {
        cursor.write(word);
        ++counts.body_words;
      });

      const ListItem item{static_cast<std::uint16_t>(mine_), tag()};
      pool_.items(mine_)[counts.listed++].store(std::bit_cast<std::uint32_t>(item),
                                                std::memory_order_relaxed);
      ++counts.records;
      counts.name_length = static_cast<std::uint16_t>(key_.length());
    });
  }

  // Removes the name's record, which was found.
  Commit erase() {
    return commit([](Cell*, Counts&) {});
  }

 private:
  static constexpr unsigned kNone = ~0U;

  static Word load(const Cell& cell) { return Ledger::load(cell); }
  static void store(Cell& cell, Word word) { Ledger::store(cell, word); }
  const LedgerShape& shape() const { return pool_.shape(); }
  const Cell* record() const { return pool_.cells(found_); }
  unsigned bucket() const { return static_cast<unsigned>(key_.hash()) & (shape().buckets - 1); }
  std::uint16_t tag() const { return static_cast<std::uint16_t>(key_.hash() >> 48U); }

  void look_up() {
    const Cell* const newest = pool_.cells(root_.entry());
    records_ = Ledger::counts_of(newest).records;
    head_ = Ledger::head_of(newest, bucket());
    list_ = Ledger::counts_of(pool_.cells(head_));
    found_ = kNone;
    const auto* const items = pool_.items(head_);
    for (unsigned index = 0; index < list_.listed; ++index) {
      const ListItem item = Ledger::item_at(items, index);
      if (item.tag == tag() && has_name(item.entry)) {
        found_ = item.entry;
        found_at_ = index;
        return;
      }
    }
  }

  bool has_name(unsigned entry) {
    const Cell* const cell = pool_.cells(entry);
    const Counts counts = Ledger::counts_of(cell);
    body_words_ = counts.body_words;
    Word difference = counts.name_length ^ key_.length();
    const Cell* name = cell + pool_.name_at();
    key_.for_each_word([&](Word word) { difference |= word ^ load(*name++); });
    return difference == 0;
  }

  // Writes this version less the name's record. Nothing read here is checked: if any of it has
  // been rewritten, the root has moved and the CAS fails.
  Counts copy_without_record(Cell* mine) {
    const Cell* const newest = pool_.cells(root_.entry());
    const unsigned free_at = pool_.free_at();
    const unsigned held_at = pool_.held_at();
    for (unsigned word = Pool::kHeads; word < free_at; ++word) {
      store(mine[word], load(newest[word]));
    }
    Ledger::set_head(mine, bucket(), mine_);
    Word requested = load(newest[Pool::kRequested]);
    Counts counts{records_, list_.listed, 0, 0};
    const auto* const from = pool_.items(head_);
    auto* const to = pool_.items(mine_);
    const auto copy_item = [&](unsigned source, unsigned target) {
      to[target].store(from[source].load(std::memory_order_relaxed), std::memory_order_relaxed);
    };
    for (unsigned index = 0; index < counts.listed; ++index) {
      copy_item(index, index);
    }
    if (found()) {
      const Cell* const held = record() + (held_at - free_at);
      for (unsigned word = free_at; word < held_at; ++word) {
        store(mine[word], load(newest[word]) | load(held[word]));
      }
      requested -= load(record()[Pool::kCharge]);
      --counts.records;
      copy_item(--counts.listed, found_at_);
    } else {
      for (unsigned word = free_at; word < held_at; ++word) {
        store(mine[word], load(newest[word]));
      }
    }
    store(mine[Pool::kRequested], requested);
    return counts;
  }

  template <class AddRecord>
  Commit commit(AddRecord add_record) {
    const Word version = root_.version() + step_;
    if (version > Root::kLastVersion) [[unlikely]] {
      return Commit::kFull;
    }
    auto* const lane = pool_.lane();
    if (mine_ == kNone) [[likely]] {
      const auto claim = pool_.claim(lane);
      if (!claim) [[unlikely]] {
        return confirm() ? Commit::kBusy : Commit::kLost;
      }
      mine_ = claim->entry;
      not_before_ = claim->not_before;
    }
    Cell* const mine = pool_.cells(mine_);
    // With a stale root, `version` could pass for the entry's earlier life and fool a cut.
    store(mine[Pool::kBorn], std::max(version, not_before_));
    // Release, paired with the fences in still_at() and a cut: whoever reads a word written below
    // also sees the commit that freed this entry, and its new kBorn.
    Env::fence(std::memory_order_release);
    Counts counts = copy_without_record(mine);
    add_record(mine, counts);
    store(mine[Pool::kCounts], std::bit_cast<Word>(counts));

    // Publishes the words above to whoever loads this root.
    Word expected = root_.word;
    if (!ledger_.root_.compare_exchange_strong(expected, Root::of(version, mine_).word,
                                               std::memory_order_seq_cst)) [[unlikely]] {
      backoff_.lost();
      return Commit::kLost;
    }
    mine_ = kNone;
    // Only the commit that unlinks an entry retires it. A head with a record lives on as that.
    if (list_.name_length == 0) {
      pool_.retire(lane, head_, version);
    }
    if (found()) {
      pool_.retire(lane, found_, version);
    }
    return Commit::kDone;
  }

  Ledger& ledger_;
  Pool& pool_;
  const Key key_;
  Backoff<Env> backoff_;
  const unsigned step_;

  // What read() saw.
  Root root_{};
  std::uint16_t records_ = 0;
  unsigned head_ = 0;
  Counts list_{};
  unsigned found_ = kNone;
  unsigned found_at_ = 0;
  unsigned body_words_ = 0;

  // The entry being written, kept from one attempt to the next.
  unsigned mine_ = kNone;
  Word not_before_ = 0;
};

}  // namespace corepin
