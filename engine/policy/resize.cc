#include "engine/policy/resize.h"

#include "engine/placement/isolated.h"
#include "engine/policy/named_request.h"

namespace corepin {
namespace {

// A resized set, with the slots added since admission in the order that they were granted.
struct Resized {
  SlotSet cpus;
  StoredSlot* added;
  std::size_t added_count;
};

Cause grow(const Policy& policy, const Demand& demand, SlotSet usable, Resized& set) {
  const Topology& topology = policy.topology();
  const unsigned extra = demand.count - set.cpus.size();
  if (demand.isolated && usable.size() < extra) {
    return Cause::kOutOfIsolated;
  }
  const NodeMask nodes = topology.nodes_of(set.cpus);
  const Alignment alignment = align(policy, demand, usable | set.cpus, nodes);
  if (alignment.refused || alignment.unservable) {
    return Cause::kNoPreferredNodes;
  }
  const SlotSet aligned =
      policy.node_chooser(demand.isolated).slots_for(topology, alignment.nodes | nodes);
  SlotSet taken = topology.none();
  if (demand.isolated) {
    SlotSet near = usable & aligned;
    const unsigned missing = place_isolated(topology, extra, near, taken);
    usable -= taken;
    place_isolated(topology, missing, usable, taken);
  } else if (!place_near(topology, policy.options().strategy, extra,
                         demand.reusable != nullptr ? set.cpus | *demand.reusable : set.cpus,
                         aligned, usable, taken)) {
    return shortage(policy, extra, usable);
  }
  for (const unsigned slot : taken) {
    set.added[set.added_count++] = {static_cast<std::uint16_t>(slot)};
  }
  set.cpus |= taken;
  return Cause::kNone;
}

Cause shrink(const Policy& policy, const Demand& demand, Resized& set) {
  const Topology& topology = policy.topology();
  unsigned size = set.cpus.size();
  for (; size > demand.count && set.added_count > 0; --size) {
    set.cpus.erase(set.added[--set.added_count].slot);
  }
  // The rest were granted together, so keep the best of them.
  SlotSet from = set.cpus;
  SlotSet kept = topology.none();
  if (demand.isolated) {
    place_isolated(topology, demand.count, from, kept);
  } else if (!place(topology, policy.options().strategy, demand.count, from, kept)) {
    return Cause::kNotWholeCores;
  }
  set.cpus = kept;
  return Cause::kNone;
}

void update_totals(Holding& holding, Seat& seat, unsigned count) {
  const auto peak = [&] {
    return peak_of(holding.seats, [](const Seat& each) { return each.terms.request_milli; });
  };
  const std::int64_t peak_before = peak();
  seat.terms.count = count;
  seat.terms.request_milli = charge_of(seat.terms.pool == Pool::kIsolated, count);
  seat.terms.limit_milli = seat.terms.limit_milli != 0 ? seat.terms.request_milli : 0;
  const std::int64_t growth = peak() - peak_before;
  for (std::int64_t* total :
       {&holding.request_milli, &holding.limit_milli, &holding.charged_milli}) {
    *total += *total != 0 ? growth : 0;
  }
}

}  // namespace

bool decide_resize(const Policy& policy, const Usage& usage, Holding& holding, Seat& seat,
                   unsigned count, SetArena arena, StoredSlot* added, Verdict& verdict) {
  const unsigned width = policy.topology().width();
  const bool isolated = seat.terms.pool == Pool::kIsolated;
  const SlotSet free = usage.free & policy.grantable(isolated);
  // Init containers are over by the time that an app runs, but not when a sidecar starts.
  const SlotSet reusable = seat.role == Role::kApp
                               ? holding.reusable(width) & policy.grantable(isolated)
                               : policy.topology().none();
  const Demand demand{.count = count, .isolated = isolated, .reusable = &reusable};
  verdict.container = seat.name;
  const bool resizable = isolated
                             ? !holding.is_pod
                             : seat.terms.pool == Pool::kExclusive && seat.role != Role::kInit &&
                                   !holding.pod_level && holding.own_cpus.empty();
  if (!resizable) {
    return verdict.refuse(Cause::kNotResizable, demand, free);
  }

  Resized set{SlotSet(seat.cpus), added, seat.added.size()};
  std::ranges::copy(seat.added, added);
  const Cause cause = count > set.cpus.size() ? grow(policy, demand, free | reusable, set)
                                              : shrink(policy, demand, set);
  if (cause != Cause::kNone) {
    return verdict.refuse(cause, demand, free | SlotSet(seat.cpus));
  }
  const std::int64_t charged_before = holding.charged_milli;
  seat.cpus = arena.keep(set.cpus);
  seat.added = {added, set.added_count};
  update_totals(holding, seat, count);
  return isolated || node_has_room(policy, usage, (set.cpus & free).size(),
                                   holding.charged_milli - charged_before, verdict);
}

}  // namespace corepin
