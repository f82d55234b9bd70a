// A node's profile: wishes turned into whole cores, a configuration and kernel arguments.
#pragma once

#include "tools/profile/wishes.h"

namespace corepin::profile {

struct Profile {
  Config config;
  // As Policy resolves `config` on the machine.
  CpuSet reserved;
  CpuSet isolated;
  CpuSet exclusive;  // shared until granted
  unsigned shared_floor = 0;
  KernelArguments kernel;
  std::vector<std::string> corepin_options;  // those that a stock kubelet refuses
  std::vector<std::string> notes;
};

// Throws Error if the machine cannot meet the wishes.
Profile make_profile(const Machine& machine, const Wishes& wishes);

}  // namespace corepin::profile
