// The CPU settings of a container's or pod's cgroup.
#pragma once

#include <cstdint>

#include "engine/policy/options.h"
#include "engine/policy/request.h"

namespace corepin {

struct CgroupCpu {
  std::int64_t quota_us = -1;  // -1: none
  std::int64_t period_us = 0;
  std::uint32_t shares = 0;  // cgroup v1
  std::uint32_t weight = 0;  // cgroup v2

  bool operator==(const CgroupCpu&) const = default;
};

struct PodTotals {
  Qos qos;
  bool pod_level;
  std::int64_t request_milli;
  std::int64_t limit_milli;
  std::size_t containers;
  std::size_t exclusive_containers;
};

// A limit of 0 gives no quota, and exclusive CPUs lift it. Shares become a weight by runc's curve.
CgroupCpu container_cgroup(const Options& options, Pool pool, std::int64_t request_milli,
                           std::int64_t limit_milli);
// One exclusive container lifts the pod's quota; with pod-level resources it takes all of them.
// Shares become a weight by kubelet's straight line.
CgroupCpu pod_cgroup(const Options& options, const PodTotals& pod);

}  // namespace corepin
