// The files of a locked state directory: two copies written in turn, and what is kept aside.
//
// A write never touches the copy that holds the newest durable image, so a crash at any byte
// leaves that image or the new one.
#pragma once

#include <array>
#include <filesystem>
#include <vector>

#include "engine/checkpoint/directory_lock.h"
#include "engine/checkpoint/recovery.h"

namespace corepin {

class Copies {
 public:
  // Makes and locks the directory. Throws Error.
  Copies(std::filesystem::path path, bool wait_for_lock);

  const std::filesystem::path& path() const { return path_; }

  // Reads what is really on the disk, not what a dead writer left in the page cache. Throws Error.
  Recovery read(Disk& disk);
  // Keeps damaged copies aside, and with `keep_old` the old state, then writes `image` to both
  // copies. Adds to the report where the damaged ones went. Throws Error.
  void begin(Disk& disk, Recovery& found, bool keep_old, std::string_view image);
  // Makes `image` durable in the older copy. Returns an errno value, or 0.
  int write(Disk& disk, std::string_view image);

 private:
  struct File {
    Descriptor descriptor;  // none: the next write makes a new file
    std::size_t room = 0;
  };

  void open_for_writing(unsigned index);
  std::string next_kept_name(std::string_view suffix) const;

  std::filesystem::path path_;
  DirectoryLock lock_;
  std::array<File, 2> files_;
  unsigned older_ = 0;
};

// The files kept aside in a state directory, oldest first.
std::vector<std::filesystem::path> kept_files(const std::filesystem::path& directory);

}  // namespace corepin
