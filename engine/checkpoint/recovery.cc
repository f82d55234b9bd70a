#include "engine/checkpoint/recovery.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "engine/base/error.h"
#include "engine/checkpoint/disk.h"
#include "engine/checkpoint/image.h"

namespace corepin {
namespace {

using Condition = Recovery::Condition;

struct Copy {
  std::filesystem::path path;
  Condition condition = Condition::kMissing;
  std::string bytes;
  CheckedImage image;
  std::string fault;

  // Runs one stage of reading. Damage marks this copy; any other Error concerns both.
  void attempt(auto stage) {
    try {
      stage();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kDamaged) {
        throw;
      }
      condition = Condition::kDamaged;
      fault = error.what();
    }
  }
};

// Nothing if there is no such file.
std::optional<std::string> read_file(const std::filesystem::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) {
    const int error = errno;
    // A dangling link stands for a state that is out of reach, not for none.
    if (error == ENOENT && lstat(path.c_str(), &status) != 0) {
      return std::nullopt;
    }
    check_io(error, path.native(), "read the state");
  }
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorKind::kIo, "{}: cannot read the state: this is not a file", path.native());
  }
  std::string bytes(std::min(static_cast<std::size_t>(status.st_size), kMaxImageSize), '\0');
  std::size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), &bytes[done], bytes.size() - done));
    if (count < 0 && errno == EIO) {
      fail(ErrorKind::kDamaged, "the disk cannot read it");
    }
    check_io(count < 0 ? errno : 0, path.native(), "read the state");
    if (count == 0) {
      break;
    }
    done += static_cast<std::size_t>(count);
  }
  bytes.resize(done);
  return bytes;
}

[[noreturn]] void refuse_format(const Copy& copy) {
  fail(ErrorKind::kUnsupported,
       "{}: the state has format {}, and this release reads formats up to {}; it is untouched, so "
       "run the newer corepin that wrote it",
       copy.path.native(), claimed_format(copy.bytes), kStateFormat);
}

void read_copy(Copy& copy) {
  if (auto bytes = read_file(copy.path)) {
    copy.bytes = std::move(*bytes);
    copy.image = check_image(copy.bytes);
    copy.condition = Condition::kSound;
    if (copy.image.format > kStateFormat) {
      refuse_format(copy);
    }
  }
}

Finding describe(const Copy& copy, const std::optional<StoredState>& state) {
  const bool missing = copy.condition == Condition::kMissing;
  std::string message = fmt::format("{} is {}{}.", copy.path.filename().native(),
                                    missing ? "missing" : "damaged: ", copy.fault);
  if (state) {
    message += fmt::format(
        " The other copy is sound, at version {}. Nothing is lost if the engine was idle or "
        "closed, or if a crash cut this copy's write short; otherwise its last write may be.",
        state->snapshot.version);
  }
  return {.kind = missing ? "missing" : "damaged", .subject = copy.path, .message = message};
}

}  // namespace

void Recovery::require_readable() const {
  if (state || report.empty()) {
    return;
  }
  std::string faults;
  for (const Finding& finding : report) {
    faults += finding.message + ' ';
  }
  fail(ErrorKind::kDamaged,
       "{}: no copy of the state can be read. {}Nothing was changed. Restore a copy, import "
       "kubelet's file with `corepin state import --replace`, or move the files away to start "
       "with nothing allocated",
       path.native(), faults);
}

Recovery recover(const std::filesystem::path& path) {
  std::error_code ignored;
  const bool one_file = std::filesystem::is_regular_file(path, ignored);
  std::vector<Copy> copies(one_file ? 1 : kCopyNames.size());
  for (unsigned index = 0; index < copies.size(); ++index) {
    copies[index].path = one_file ? path : path / kCopyNames[index];
    copies[index].attempt([&] { read_copy(copies[index]); });
  }

  Recovery found{.path = path};
  const unsigned newer = copies.back().image.stamp > copies.front().image.stamp ? 1 : 0;
  for (const unsigned index : {newer, 1 - newer}) {
    if (!found.state && index < copies.size() && copies[index].condition == Condition::kSound) {
      copies[index].attempt([&] {
        found.state = decode_image(copies[index].image);
        found.image = copies[index].image.bytes;
        found.newest = index;
      });
    }
  }

  // Two copies that agree on a newer format were not damaged into it.
  const std::uint32_t format = claimed_format(copies.front().bytes);
  if (!found.state && format > kStateFormat && format == claimed_format(copies.back().bytes)) {
    refuse_format(copies.front());
  }
  const bool any = std::ranges::any_of(
      copies, [](const Copy& copy) { return copy.condition != Condition::kMissing; });
  for (unsigned index = 0; any && index < copies.size(); ++index) {
    found.conditions[index] = copies[index].condition;
    if (copies[index].condition != Condition::kSound) {
      found.report.push_back(describe(copies[index], found.state));
    }
  }
  return found;
}

}  // namespace corepin
