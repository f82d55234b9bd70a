// The rules for a named request.
#pragma once

#include "engine/policy/selection.h"

namespace corepin {

// How many CPUs a valid request is for, whichever way it says so.
unsigned count_of(const Request& request);

// What the fit check books for it: isolated CPUs are no part of allocatable `cpu`.
inline std::int64_t charge_of(bool isolated, unsigned count) {
  return isolated ? 0 : count * kMilli;
}

// Sets `taken`, or else `verdict`.
bool decide_request(const Policy& policy, const Usage& usage, const Request& request,
                    SlotSet& taken, Verdict& verdict);

// The same for a request that is only a count, with no word on why not.
inline bool grants_plainly(const Policy& policy, const Usage& usage, unsigned count,
                           SlotSet& taken) {
  const SlotSet& grantable = policy.grantable(false);
  const unsigned width = usage.free.width();
  SlotSet free;
  Word* const free_words = free.fill(width);
  Word* const taken_words = taken.fill(width);
  unsigned size = 0;
#pragma GCC unroll 8
  for (std::size_t word = 0; word < width; ++word) {
    free_words[word] = usage.free.word(word) & grantable.word(word);
    taken_words[word] = 0;
    size += count_bits(free_words[word]);
  }
  if (size < count || lack_of_room(policy, usage, count, charge_of(false, count)) != Cause::kNone) {
    return false;
  }
  const Options& options = policy.options();
  return has_only_placement(options) && !options.strategy.whole_cores
             ? place_greedily(policy.topology(), options.strategy, count, free, taken)
             : select(policy, {count}, free, taken) == Cause::kNone;
}

}  // namespace corepin
