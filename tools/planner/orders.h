// Whether a workload fits in whatever order its pods arrive, as they do after a reboot.
#pragma once

#include "tools/planner/node_plan.h"
#include "tools/planner/parallel.h"

namespace corepin {

inline constexpr unsigned kMaxOrders = 10'000'000;

struct OrderStudy {
  std::size_t tried = 0;
  std::size_t failed = 0;
  // The first failing order as far as its first rejection, and that rejection.
  std::vector<std::string> failing_order;
  std::optional<Rejection> rejection;
};

// Shuffles what is left at the end of `script`. The result depends on the seed, and not on the
// number of workers. Throws Error.
OrderStudy study_orders(const NodeStart& start, const Script& script, unsigned orders,
                        unsigned seed, const Workers& workers);

}  // namespace corepin
