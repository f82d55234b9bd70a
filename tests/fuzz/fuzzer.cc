// libFuzzer's entry points, for the target that COREPIN_FUZZ names.
#include <cstdint>

#include "tests/fuzz/targets.h"

namespace {
void (*chosen)(std::string_view) = nullptr;
}

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("COREPIN_FUZZ");  // NOLINT(concurrency-mt-unsafe): no thread yet
  for (const auto& target : corepin::fuzz::kTargets) {
    if (name != nullptr && target.name == name) {
      chosen = target.run;
    }
  }
  corepin::fuzz::require(chosen != nullptr, "COREPIN_FUZZ names a folder in tests/fuzz/seeds");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen({reinterpret_cast<const char*>(data), size});
  return 0;
}
