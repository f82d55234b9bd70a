#include "engine/checkpoint/copies.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace corepin {
namespace {

constexpr const char* kScratchName = "state.new";
constexpr std::string_view kKeptPrefix = "kept-";
constexpr std::size_t kMostKept = 32;
constexpr std::size_t kLeastRoom = 4096;

std::optional<unsigned> kept_number(const std::filesystem::path& file) {
  const std::string stem = file.stem();
  const bool ours = stem.starts_with(kKeptPrefix) &&
                    (file.extension() == ".state" || file.extension() == ".damaged");
  return ours ? parse_integer<unsigned>(std::string_view(stem).substr(kKeptPrefix.size()))
              : std::nullopt;
}

// Writing to a file that was deleted or moved away succeeds, and saves nothing.
bool has_lost_name(int file, int directory, const char* name) {
  // Not stat(): asking for the times would make the kernel journal the next write's.
  struct statx written{};
  struct statx named{};
  if (statx(directory, name, AT_SYMLINK_NOFOLLOW, STATX_INO, &named) != 0) {
    return errno == ENOENT;
  }
  return statx(file, "", AT_EMPTY_PATH, STATX_INO, &written) == 0 &&
         written.stx_ino != named.stx_ino;
}

std::filesystem::path made(std::filesystem::path path) {
  make_private_directories(path);
  return path;
}

}  // namespace

std::vector<std::filesystem::path> kept_files(const std::filesystem::path& directory) {
  std::vector<std::filesystem::path> files;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(directory, ignored)) {
    if (kept_number(entry.path())) {
      files.push_back(entry.path());
    }
  }
  std::ranges::sort(files, {}, kept_number);
  return files;
}

Copies::Copies(std::filesystem::path path, bool wait_for_lock)
    : path_(made(std::move(path))), lock_(path_, wait_for_lock) {}

Recovery Copies::read(Disk& disk) {
  // If the newer copy were only in memory, begin() would overwrite the one durable image. What
  // cannot be synced is dropped from the cache, so the results of these calls do not matter.
  for (const char* name : kCopyNames) {
    if (const Descriptor file{openat(lock_.directory(), name, O_RDONLY | O_NONBLOCK | O_CLOEXEC)}) {
      fdatasync(file.get());
      posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
    }
  }
  check_io(disk.sync_directory(lock_.directory()), path_.native(), "sync the state directory");
  return recover(path_);
}

void Copies::begin(Disk& disk, Recovery& found, bool keep_old, std::string_view image) {
  for (unsigned index = 0; index < files_.size(); ++index) {
    if (found.conditions[index] == Recovery::Condition::kSound) {
      open_for_writing(index);
    } else if (found.conditions[index] == Recovery::Condition::kDamaged) {
      // A link, since moving the file could leave a directory that looks new.
      const std::string kept = next_kept_name("damaged");
      const int directory = lock_.directory();
      const std::string copy = path_ / kCopyNames[index];
      check_io(linkat(directory, kCopyNames[index], directory, kept.c_str(), 0) == 0 ? 0 : errno,
               copy, "keep the damaged file aside");
      std::ranges::find(found.report, copy, &Finding::subject)->message +=
          fmt::format(" It is kept as {}.", kept);
    }
  }
  if (keep_old) {
    Descriptor kept;
    check_io(replace_file(disk, lock_.directory(), next_kept_name("state"), kScratchName,
                          found.image, kept),
             path_.native(), "keep the old state aside");
  }
  // Both, so that this epoch cannot be issued again after damage to either.
  older_ = found.state ? 1 - found.newest : 0;
  for (std::size_t written = 0; written < files_.size(); ++written) {
    check_io(write(disk, image), path_.native(), "write the state");
  }

  const std::vector<std::filesystem::path> kept = kept_files(path_);
  for (std::size_t index = 0; index + kMostKept < kept.size(); ++index) {
    unlinkat(lock_.directory(), kept[index].filename().c_str(), 0);
  }
}

int Copies::write(Disk& disk, std::string_view image) {
  File& file = files_[older_];
  if (file.descriptor && image.size() <= file.room) {
    if (const int error = disk.write_and_sync(file.descriptor.get(), image)) {
      // After a failed sync the kernel may call lost pages clean: never trust this file again.
      file = {};
      return error;
    }
    if (!has_lost_name(file.descriptor.get(), lock_.directory(), kCopyNames[older_])) {
      older_ = 1 - older_;
      return 0;
    }
  }
  // With room to spare, later writes need no new blocks and sync no metadata.
  std::string padded(image);
  padded.resize(std::max(kLeastRoom, std::bit_ceil(image.size() + image.size() / 4)));

  const int error = replace_file(disk, lock_.directory(), kCopyNames[older_], kScratchName, padded,
                                 file.descriptor);
  if (error == 0) {
    file.room = padded.size();
    older_ = 1 - older_;
  }
  return error;
}

// Anything but a private file with one name is left for write() to replace.
void Copies::open_for_writing(unsigned index) {
  Descriptor file(openat(lock_.directory(), kCopyNames[index], O_WRONLY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  if (file && fstat(file.get(), &status) == 0 && status.st_nlink == 1 &&
      (status.st_mode & (S_IRWXG | S_IRWXO)) == 0) {
    files_[index] = {std::move(file), static_cast<std::size_t>(status.st_size)};
  }
}

std::string Copies::next_kept_name(std::string_view suffix) const {
  const std::vector<std::filesystem::path> kept = kept_files(path_);
  return fmt::format("{}{:04}.{}", kKeptPrefix, kept.empty() ? 1 : *kept_number(kept.back()) + 1,
                     suffix);
}

}  // namespace corepin
