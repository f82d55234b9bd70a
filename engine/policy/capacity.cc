#include "engine/policy/capacity.h"

namespace corepin {

unsigned free_cores(const Topology& topology, NodeMask nodes, const SlotSet& free) {
  unsigned cores = 0;
  for (const unsigned node : SetBits(nodes)) {
    for (const Piece& piece : topology.nodes()[node].pieces) {
      cores += count_bits(topology.whole_cores(piece.word, free.word(piece.word)) &
                          topology.core_starts(piece.word));
    }
  }
  return cores;
}

unsigned largest_request(const Policy& policy, const Usage& usage, Demand demand,
                         const SlotSet& free) {
  const Topology& topology = policy.topology();
  if (!policy.options().is_static) {
    return 0;
  }
  const bool whole = policy.options().strategy.whole_cores && !demand.isolated;
  SlotSet usable = whole ? topology.whole_cores(free) : free;
  if (demand.confined) {
    usable &= topology.slots_of(demand.nodes);
  }
  demand.count = usable.size();
  if (!demand.isolated) {
    const auto unrequested = (policy.allocatable_milli() - usage.requested_milli) / kMilli;
    demand.count = static_cast<unsigned>(std::clamp<std::int64_t>(
        unrequested, 0, std::min(demand.count, above_floor(policy, usage.free))));
  }
  // A larger request can pass where a smaller one fails, so ask the real rules from the top down,
  // skipping the counts that no preferred set of nodes could hold.
  while (demand.count > 0) {
    SlotSet left = free;
    SlotSet taken = topology.none();
    const Cause cause = select(policy, demand, left, taken);
    if (cause == Cause::kNone) {
      break;
    }
    unsigned reach = demand.count;
    if (cause == Cause::kNoPreferredNodes) {
      const bool single = policy.options().topology_policy == TopologyPolicy::kSingleNumaNode;
      reach = policy.node_chooser(demand.isolated)
                  .preferred_reach(NodeDemand(topology, free, single ? 1 : demand.count, 0));
    }
    demand.count = std::min(demand.count - 1, reach);
  }
  return demand.count;
}

Capacity capacity_of(const Policy& policy, const Usage& usage, std::optional<unsigned> node) {
  const Topology& topology = policy.topology();
  const NodeMask nodes = node ? bit(*node) : topology.all_nodes();
  const SlotSet scope = topology.slots_of(nodes);
  const SlotSet grantable =
      policy.options().is_static ? policy.grantable(false) & scope : topology.none();
  const SlotSet free = grantable & usage.free;
  const SlotSet isolated = policy.isolated() & scope;
  const Demand demand{.nodes = node ? nodes : 0, .confined = node.has_value()};
  return {.cpus = scope.size(),
          .exclusive_allocatable = std::min(grantable.size(), above_floor(policy, topology.all())),
          .exclusive_free = std::min(free.size(), above_floor(policy, usage.free)),
          .isolated_allocatable = isolated.size(),
          .isolated_free = (isolated & usage.free).size(),
          .free_cores = free_cores(topology, nodes, free),
          .largest_request = largest_request(policy, usage, demand, free),
          .allocatable_milli = policy.allocatable_milli(),
          .requested_milli = usage.requested_milli};
}

}  // namespace corepin
