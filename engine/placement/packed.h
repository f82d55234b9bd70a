// Kubelet's default placement: whole sockets and nodes, whole cores, then threads, each from the
// group with the fewest free CPUs first.
#pragma once

#include "engine/placement/placement.h"
#include "engine/placement/taker.h"

namespace corepin {

// Meets the request if there are enough free CPUs, unless it wants whole cores and those run out.
bool take_packed(Taker& taker, const Strategy& strategy);

// The indices of the nodes that have free CPUs, in the order that packing visits them.
unsigned order_nodes(const Topology& topology, const SlotSet& free, std::uint8_t* order);

}  // namespace corepin
