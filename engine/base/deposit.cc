#include "engine/base/deposit.h"

#if defined(__x86_64__)

namespace corepin {
namespace {

bool has_quick_deposit() noexcept {
  __builtin_cpu_init();
  // Before Zen 3, AMD's designs (Hygon's too) take hundreds of cycles over them.
  const bool quick =
      __builtin_cpu_is("intel") ||
      (__builtin_cpu_is("amd") && !__builtin_cpu_is("amdfam15h") && !__builtin_cpu_is("amdfam17h"));
  return quick && __builtin_cpu_supports("bmi2");
}

}  // namespace

// False until this has run, which is only slower.
const bool kCanDeposit = has_quick_deposit();

}  // namespace corepin

#endif
