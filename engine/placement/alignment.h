// Whether a set of CPUs is spread wider than it had to be.
#pragma once

#include "engine/topology/topology.h"

namespace corepin {

// True if `cpus` lie in more NUMA nodes, or more L3 groups, than as many CPUs would need if all of
// `grantable` were free.
bool is_misaligned(const Topology& topology, const SlotSet& grantable, const SlotSet& cpus);

}  // namespace corepin
