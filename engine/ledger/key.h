// A name, read as whole words straight from the caller's bytes.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstring>
#include <string_view>

#include "engine/base/bits.h"

namespace corepin {

static_assert(std::endian::native == std::endian::little);

class Key {
 public:
  // What makes the hash one that nobody can aim at a bucket. Expanded once: a seed would be mixed
  // in on every call.
  struct Secret {
    explicit Secret(std::uint64_t seed) { XXH3_generateSecret_fromSeed(bytes, seed); }
    unsigned char bytes[XXH3_SECRET_DEFAULT_SIZE];
  };

  Key(std::string_view name, const Secret& secret)
      : name_(name),
        hash_(XXH3_64bits_withSecret(name.data(), name.size(), secret.bytes, sizeof secret.bytes)) {
  }

  // A name ends in a word that is not full, even if that leaves it empty.
  static constexpr unsigned words_for(std::size_t length) {
    return static_cast<unsigned>(length / sizeof(Word)) + 1;
  }

  std::uint64_t hash() const { return hash_; }
  unsigned length() const { return static_cast<unsigned>(name_.size()); }

  template <class Visit>
  static void for_each_word(std::string_view text, Visit visit) {
    const std::size_t full = text.size() / sizeof(Word);
    for (std::size_t index = 0; index < full; ++index) {
      visit(load(text.data() + index * sizeof(Word)));
    }
    const std::size_t rest = text.size() % sizeof(Word);
    Word last = 0;
    if (full != 0) {
      last = load(text.data() + text.size() - sizeof(Word)) >> 8U >> (7 - rest) * 8;
    } else {
      for (std::size_t index = 0; index < rest; ++index) {
        last |= Word{static_cast<unsigned char>(text[index])} << index * 8;
      }
    }
    visit(last);
  }

  template <class Visit>
  void for_each_word(Visit visit) const {
    for_each_word(name_, visit);
  }

 private:
  static Word load(const char* bytes) {
    Word word;
    std::memcpy(&word, bytes, sizeof word);
    return word;
  }

  std::string_view name_;
  std::uint64_t hash_;
};

}  // namespace corepin
