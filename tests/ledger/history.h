// Whether calls that overlapped can be explained as happening one after another.
//
// Every answer carries a version, which proposes an order: each change, then the calls that saw
// it. The order is not trusted. It has to respect real time, and replaying it has to give every
// answer, both in the model and on an engine that only one thread uses.
#pragma once

#include <fmt/core.h>

#include <tuple>

#include "tests/ledger/model.h"

namespace corepin::testing {

struct Event {
  Call call;
  Answer answer;
  // Ticks of a clock that all threads share.
  std::uint64_t began = 0;
  std::uint64_t ended = 0;
};

using History = std::vector<Event>;

// Empty if `history`, which began on an empty engine, is linearizable.
inline std::string flaw_in(const Policy& policy, const Limits& limits, History history) {
  std::ranges::sort(history, {}, [](const Event& event) {
    return std::tuple(event.answer.version, !event.answer.changed, event.began);
  });
  Model model;
  Allocator alone(policy, limits);
  std::uint64_t latest_start = 0;
  for (auto& [call, answer, began, ended] : history) {
    call.quick = false;  // a quick attempt must answer as the full call does
    const char* const flaw = ended < latest_start             ? "is out of real-time order"
                             : !model.accepts(call, answer)   ? "is forbidden by the model"
                             : perform(alone, call) != answer ? "differs from a lone caller's"
                                                              : nullptr;
    if (flaw != nullptr) {
      return fmt::format("verb {} on name {} at version {} {}", static_cast<int>(call.verb),
                         call.name, answer.version, flaw);
    }
    latest_start = std::max(latest_start, began);
  }
  return {};
}

}  // namespace corepin::testing
