// Reading the two copies of a state, and choosing the one to believe.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>

#include "engine/checkpoint/stored_state.h"

namespace corepin {

inline constexpr std::array<const char*, 2> kCopyNames{"state.a", "state.b"};

struct Recovery {
  enum class Condition { kMissing, kDamaged, kSound };

  std::filesystem::path path;
  std::array<Condition, 2> conditions{};
  std::optional<StoredState> state;  // from the newest sound copy
  std::string image;                 // its bytes
  unsigned newest = 0;               // and its index
  Report report;                     // on the others

  // Throws Error (kDamaged) if there are copies and none is sound.
  void require_readable() const;
};

// `path` is a state directory, or one file from it. Throws Error: kUnsupported if either copy has
// a newer format, or kIo.
Recovery recover(const std::filesystem::path& path);

}  // namespace corepin
