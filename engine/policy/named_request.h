// The rules for a named request.
#pragma once

#include "engine/policy/selection.h"

namespace corepin {

// How many CPUs a valid request is for, whichever way it says so.
unsigned count_of(const Request& request);

// For requests that name CPUs, count by node, or come with a set to stay within.
bool select_particular(const Policy& policy, const Usage& usage, const Request& request,
                       SlotSet& free, SlotSet& taken, Verdict& verdict);

// What the fit check books for it: isolated CPUs are no part of allocatable `cpu`.
inline std::int64_t charge_of(bool isolated, unsigned count) {
  return isolated ? 0 : count * kMilli;
}

inline bool is_particular(const Request& request) {
  return request.exact != nullptr || request.within != nullptr || !request.per_node.empty();
}

// Sets `taken`, or else `verdict`. `count` is count_of(request).
inline bool decide_request(const Policy& policy, const Usage& usage, const Request& request,
                           unsigned count, SlotSet& taken, Verdict& verdict) {
  const SlotSet& grantable = policy.grantable(request.isolated);
  const unsigned width = grantable.width();
  SlotSet free;
  free.generate(width, [&](unsigned word) { return usage.free.word(word) & grantable.word(word); });
  taken.reset(width);
  if (is_particular(request)) [[unlikely]] {
    if (!select_particular(policy, usage, request, free, taken, verdict)) {
      return false;
    }
  } else {
    const Demand demand{count, request.isolated, request.nodes, request.nodes_required};
    if (const Cause cause = select(policy, demand, free, taken); cause != Cause::kNone) {
      return verdict.refuse(cause, demand, free);
    }
  }
  return request.isolated || node_has_room(policy, usage, count, charge_of(false, count), verdict);
}

}  // namespace corepin
