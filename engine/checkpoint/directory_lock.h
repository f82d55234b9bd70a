// One engine's hold on a state directory. It ends with this object or with the process, whatever
// children there are, and leaves no file behind to go stale or be deleted.
#pragma once

#include <filesystem>

#include "engine/checkpoint/disk.h"
#include "engine/checkpoint/fork_guard.h"

namespace corepin {

// Each new name is synced, or a power cut could take the whole directory with it. Throws Error.
void make_private_directories(const std::filesystem::path& path);

class DirectoryLock {
 public:
  // Throws Error: kLocked unless told to `wait`, or kIo.
  DirectoryLock(const std::filesystem::path& path, bool wait);
  ~DirectoryLock();

  int directory() const { return directory_.get(); }

  // Asks without taking the lock, so that it cannot get an engine refused.
  static bool is_held(const std::filesystem::path& path);

 private:
  Descriptor directory_;
  ForkGuard guard_;
};

}  // namespace corepin
