// A node's CPU configuration as the user wrote it. Policy checks it against a machine.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "engine/cpuset/cpu_set.h"

namespace corepin {

// The fields are KubeletConfiguration's, with its defaults; an empty string means the default.
struct Config {
  std::string source;  // the file, for messages

  std::string cpu_policy;  // cpuManagerPolicy
  std::map<std::string, std::string> cpu_options;
  CpuSet reserved_cpus;             // reservedSystemCPUs; when not empty it overrides the next
  std::int64_t reserved_milli = 0;  // kubeReserved.cpu + systemReserved.cpu
  std::string topology_policy;
  std::string topology_scope;
  std::map<std::string, std::string> topology_options;
  std::map<std::string, bool> feature_gates;
  bool cfs_quota = true;
  std::int64_t cfs_period_us = 100'000;

  CpuSet offline_cpus;  // switched off at boot by a PerformanceProfile

  bool operator==(const Config&) const = default;
};

}  // namespace corepin
