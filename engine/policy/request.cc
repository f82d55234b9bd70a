#include "engine/policy/request.h"

#include <array>

namespace corepin {

std::string_view name_of(Pool pool) {
  constexpr std::array kNames = {"shared", "exclusive", "isolated", "platform", "pod"};
  return kNames.at(static_cast<std::size_t>(pool));
}

std::string_view name_of(Role role) {
  constexpr std::array kNames = {"app", "init", "sidecar"};
  return kNames.at(static_cast<std::size_t>(role));
}

std::string_view name_of(Qos qos) {
  constexpr std::array kNames = {"Unknown", "BestEffort", "Burstable", "Guaranteed"};
  return kNames.at(static_cast<std::size_t>(qos));
}

}  // namespace corepin
