// The CPU settings of a container's or pod's cgroup.
#pragma once

#include <cstdint>

#include "engine/policy/options.h"

namespace corepin {

struct CgroupCpu {
  std::int64_t quota_us = -1;  // -1: none
  std::int64_t period_us = 0;
  std::uint32_t shares = 0;  // cgroup v1
  std::uint32_t weight = 0;  // cgroup v2

  bool operator==(const CgroupCpu&) const = default;
};

// A limit of 0 gives no quota. The two differ in how shares become a weight: runc's curve for a
// container, kubelet's straight line for a pod.
CgroupCpu container_cgroup(const Options& options, std::int64_t request_milli,
                           std::int64_t limit_milli);
CgroupCpu pod_cgroup(const Options& options, std::int64_t request_milli, std::int64_t limit_milli);

}  // namespace corepin
