// What a node, or one NUMA node of it, has left to give.
#pragma once

#include "engine/policy/policy.h"
#include "engine/policy/request.h"

namespace corepin {

struct Capacity {
  unsigned cpus = 0;  // online
  // `exclusive-cpu`. The node's figures are net of min-shared-cpus; a NUMA node's are capped by
  // the node's, since the floor can be kept anywhere.
  unsigned exclusive_allocatable = 0;
  unsigned exclusive_free = 0;
  unsigned isolated_allocatable = 0;
  unsigned isolated_free = 0;
  unsigned free_cores = 0;       // with every thread free for exclusive use
  unsigned largest_request = 0;  // the most exclusive CPUs that one request would be granted
  // `cpu`, for the whole node.
  std::int64_t allocatable_milli = 0;
  std::int64_t requested_milli = 0;
};

// The part of the ledger that decisions are made from.
struct Usage {
  SlotSet free;  // in nobody's hands, whichever pool they are in
  std::int64_t requested_milli = 0;
};

// `node` is a node index; without one, the whole node.
Capacity capacity_of(const Policy& policy, const Usage& usage, std::optional<unsigned> node);

}  // namespace corepin
