// Placement: which CPUs a request gets, given the free ones.
//
// Pure and allocation-free, so a commit that loses its race just calls it again. Pools, floors
// and topology policies are the caller's concern.
#pragma once

#include "engine/topology/topology.h"

namespace corepin {

struct Strategy {
  bool best_fit = false;      // otherwise kubelet's picks
  bool whole_cores = false;   // full-pcpus-only
  bool across_nodes = false;  // distribute-cpus-across-numa
  bool across_cores = false;  // distribute-cpus-across-cores
  bool align_l3 = false;      // prefer-align-cpus-by-uncorecache
};

// Moves `count` CPUs from `free` to `taken`. Fails, leaving both as they were, only if there are
// too few or if whole cores are asked for and none add up to `count`.
bool place(const Topology& topology, const Strategy& strategy, unsigned count, SlotSet& free,
           SlotSet& taken);

}  // namespace corepin
