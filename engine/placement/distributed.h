// Kubelet's distribute-cpus-across-numa: an even split over as few nodes as allow one.
#pragma once

#include "engine/placement/placement.h"

namespace corepin {

// Splits in multiples of `unit`. Fails, changing nothing, where there is no even split.
bool place_distributed(const Topology& topology, bool whole_cores, unsigned unit, unsigned count,
                       SlotSet& free, SlotSet& taken);

}  // namespace corepin
