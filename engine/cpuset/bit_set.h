// A cache-aligned set of small integers that never allocates.
//
// It has room for the limit but touches only the words in use, so the cost of every operation,
// copying included, follows the machine's size. Words past width() count as zero.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <span>

#include "engine/base/bits.h"

namespace corepin {

// `Tag` keeps sets of different things apart.
template <class Tag, unsigned kCapacity>
class alignas(kCacheLine) BitSet {
 public:
  static constexpr unsigned kMaxWords = kCapacity;
  static constexpr unsigned kMaxBits = kCapacity * kWordBits;

  // Not `= default`: value-initialization would then clear all the unused words.
  BitSet() : width_(0) {}
  BitSet(std::initializer_list<unsigned> members) : width_(0) {
    for (const unsigned member : members) {
      insert(member);
    }
  }
  explicit BitSet(std::span<const Word> words) { assign(words); }
  BitSet(const BitSet& other) { assign(other.words()); }
  BitSet& operator=(const BitSet& other) {  // NOLINT(bugprone-unhandled-self-assignment): harmless
    assign(other.words());
    return *this;
  }
  ~BitSet() = default;

  static BitSet of_width(unsigned width) {
    BitSet set;
    set.reset(width);
    return set;
  }

  // Makes the set `width` words long, with word i = make(i).
  template <class Make>
  void generate(unsigned width, Make make) {
    width_ = width;
    for (unsigned i = 0; i < width; ++i) {
      words_[i] = make(i);
    }
  }
  // Makes the set `width` words long, and returns them for the caller to write.
  Word* fill(unsigned width) {
    width_ = width;
    return words_;
  }
  void assign(std::span<const Word> words) {
    generate(static_cast<unsigned>(words.size()), [words](unsigned i) { return words[i]; });
  }
  void reset(unsigned width) {
    generate(width, [](unsigned) { return Word{0}; });
  }

  unsigned width() const { return width_; }
  std::span<const Word> words() const { return {words_, width_}; }
  // Unchecked: `index` is below width().
  Word word(std::size_t index) const { return words_[index]; }
  Word& word(std::size_t index) { return words_[index]; }

  bool contains(unsigned member) const {
    return member / kWordBits < width_ && (words_[member / kWordBits] & mask_of(member)) != 0;
  }
  // `member` is below kMaxBits.
  void insert(unsigned member) {
    widen(member / kWordBits + 1);
    words_[member / kWordBits] |= mask_of(member);
  }
  void erase(unsigned member) {
    if (member / kWordBits < width_) {
      words_[member / kWordBits] &= ~mask_of(member);
    }
  }

  unsigned size() const {
    unsigned total = 0;
    for (const Word word : words()) {
      total += count_bits(word);
    }
    return total;
  }
  bool empty() const { return !intersects(*this); }
  bool intersects(const BitSet& other) const { return any(*this, other, both); }
  bool includes(const BitSet& other) const { return !any(other, *this, only_first); }

  // The set must not be empty.
  unsigned first() const { return *begin(); }
  unsigned last() const {
    unsigned index = width_ - 1;
    while (words_[index] == 0) {
      --index;
    }
    return index * kWordBits + highest_bit(words_[index]);
  }

  BitSet& operator|=(std::span<const Word> other) {
    widen(static_cast<unsigned>(other.size()));
    for (unsigned i = 0; i < other.size(); ++i) {
      words_[i] |= other[i];
    }
    return *this;
  }
  BitSet& operator|=(const BitSet& other) { return *this |= other.words(); }
  BitSet& operator&=(const BitSet& other) { return combine(*this, other, both); }
  BitSet& operator-=(const BitSet& other) { return combine(*this, other, only_first); }
  friend BitSet operator|(const BitSet& left, const BitSet& right) {
    const bool wider = left.width_ >= right.width_;
    return {wider ? left : right, wider ? right : left, either};
  }
  friend BitSet operator&(const BitSet& left, const BitSet& right) { return {left, right, both}; }
  friend BitSet operator-(const BitSet& left, const BitSet& right) {
    return {left, right, only_first};
  }
  friend bool operator==(const BitSet& left, const BitSet& right) {
    return left.includes(right) && right.includes(left);
  }

  // Visits the members in ascending order.
  class Iterator {
   public:
    using value_type = unsigned;
    using difference_type = std::ptrdiff_t;
    using iterator_category = std::input_iterator_tag;
    using pointer = void;
    using reference = unsigned;

    Iterator() = default;
    explicit Iterator(const BitSet& set) : set_(&set), rest_(set.word_or_zero(0)) { skip_zeros(); }
    unsigned operator*() const { return index_ * kWordBits + lowest_bit(rest_); }
    Iterator& operator++() {
      rest_ &= rest_ - 1;
      skip_zeros();
      return *this;
    }
    Iterator operator++(int) {
      Iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const Iterator& other) const {
      return rest_ == other.rest_ && (rest_ == 0 || index_ == other.index_);
    }

   private:
    void skip_zeros() {
      while (rest_ == 0 && ++index_ < set_->width_) {
        rest_ = set_->words_[index_];
      }
    }

    const BitSet* set_ = nullptr;
    unsigned index_ = 0;
    Word rest_ = 0;
  };
  Iterator begin() const { return Iterator(*this); }
  Iterator end() const { return {}; }

 private:
  static constexpr auto both = [](Word first, Word second) { return first & second; };
  static constexpr auto either = [](Word first, Word second) { return first | second; };
  static constexpr auto only_first = [](Word first, Word second) { return first & ~second; };

  // Calls visit(index, merge(first's word, second's word)) for each word of `first`.
  template <class Merge, class Visit>
  static void zip(const BitSet& first, const BitSet& second, Merge merge, Visit visit) {
    const std::size_t width = first.width_;
    const std::size_t common = std::min(first.width_, second.width_);
    std::size_t index = 0;
    for (; index < common; ++index) {
      visit(index, merge(first.words_[index], second.words_[index]));
    }
    for (; index < width; ++index) {
      visit(index, merge(first.words_[index], 0));
    }
  }
  template <class Merge>
  BitSet(const BitSet& first, const BitSet& second, Merge merge) {
    combine(first, second, merge);
  }
  template <class Merge>
  BitSet& combine(const BitSet& first, const BitSet& second, Merge merge) {
    zip(first, second, merge, [this](std::size_t index, Word word) { words_[index] = word; });
    width_ = first.width_;
    return *this;
  }
  template <class Merge>
  static bool any(const BitSet& first, const BitSet& second, Merge merge) {
    Word found = 0;
    zip(first, second, merge, [&](std::size_t, Word word) { found |= word; });
    return found != 0;
  }

  static Word mask_of(unsigned member) { return bit(member % kWordBits); }
  Word word_or_zero(unsigned index) const { return index < width_ ? words_[index] : 0; }
  void widen(unsigned width) {
    for (; width_ < width; ++width_) {
      words_[width_] = 0;
    }
  }

  unsigned width_;
  Word words_[kCapacity];
};

}  // namespace corepin
