// Files for tests: a folder that removes itself, and whole-file reads and writes.
#pragma once

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>

namespace corepin::testing {

class Scratch {
 public:
  // In memory, where the host allows it, a sync costs nothing.
  enum Medium { kOnDisk, kInMemory };

  explicit Scratch(Medium medium = kOnDisk) {
    const bool in_memory = medium == kInMemory && access("/dev/shm", W_OK) == 0;
    std::string name =
        (in_memory ? "/dev/shm" : std::filesystem::temp_directory_path()) / "corepin-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
      throw std::runtime_error("cannot make " + name);
    }
    path_ = name;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// Empty if there is no such file.
inline std::string read_file(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path).rdbuf();
  return content.str();
}

inline void write_file(const std::filesystem::path& path, std::string_view content) {
  if (!(std::ofstream(path) << content << std::flush)) {
    throw std::runtime_error("cannot write " + path.native());
  }
}

}  // namespace corepin::testing
