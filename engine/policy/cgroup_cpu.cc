#include "engine/policy/cgroup_cpu.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace corepin {
namespace {

constexpr std::int64_t kLeastQuota = 1000;
constexpr std::int64_t kLeastShares = 2;
constexpr std::int64_t kMostShares = 262'144;
constexpr std::uint32_t kSharesACpu = 1024;
constexpr std::uint32_t kMostWeight = 10'000;

CgroupCpu without_weight(const Options& options, std::int64_t request_milli,
                         std::int64_t limit_milli) {
  const std::int64_t period = options.cfs_period_us;
  return {.quota_us = options.cfs_quota && limit_milli > 0
                          ? std::max(kLeastQuota, limit_milli * period / kMilli)
                          : -1,
          .period_us = period,
          .shares = static_cast<std::uint32_t>(
              std::clamp(request_milli * kSharesACpu / kMilli, kLeastShares, kMostShares))};
}

// runc's curve, which passes through both ends of the ranges and both defaults (1024 and 100).
std::uint32_t curved_weight(std::uint32_t shares) {
  if (shares <= kLeastShares) {
    return 1;
  }
  if (shares >= kMostShares) {
    return kMostWeight;
  }
  const double x = std::log2(shares);
  return static_cast<std::uint32_t>(std::ceil(std::pow(10, (x * x + 125 * x) / 612 - 7.0 / 34)));
}

// The curve costs as much as a placement, so it is worked out once for whole CPUs.
const auto kWholeCpuWeights = []() noexcept {
  std::array<std::uint16_t, kMostShares / kSharesACpu + 1> weights{};
  for (std::uint32_t cpus = 0; cpus < weights.size(); ++cpus) {
    weights[cpus] = static_cast<std::uint16_t>(curved_weight(cpus * kSharesACpu));
  }
  return weights;
}();

std::uint32_t weight_of(std::uint32_t shares) {
  // 0 also if a host's static constructor calls in before the table is filled.
  const std::uint32_t known =
      shares % kSharesACpu == 0 ? kWholeCpuWeights[shares / kSharesACpu] : 0;
  return known != 0 ? known : curved_weight(shares);
}

}  // namespace

CgroupCpu container_cgroup(const Options& options, Pool pool, std::int64_t request_milli,
                           std::int64_t limit_milli) {
  CgroupCpu cgroup =
      without_weight(options, request_milli, pool == Pool::kExclusive ? 0 : limit_milli);
  cgroup.weight = weight_of(cgroup.shares);
  return cgroup;
}

CgroupCpu pod_cgroup(const Options& options, const PodTotals& pod) {
  const bool lifted = pod.exclusive_containers >= (pod.pod_level ? pod.containers : 1);
  CgroupCpu cgroup = without_weight(options, pod.qos == Qos::kBestEffort ? 0 : pod.request_milli,
                                    lifted ? 0 : pod.limit_milli);
  cgroup.weight = static_cast<std::uint32_t>(
      1 + (cgroup.shares - kLeastShares) * (kMostWeight - 1) / (kMostShares - kLeastShares));
  return cgroup;
}

}  // namespace corepin
