#include "bench/support/trace.h"

#include <algorithm>
#include <fstream>

namespace corepin::bench {

Workload::Workload(const std::string& folder)
    : topology_path(folder + "/topology.csv"), config_path(folder + "/kubelet.json") {
  std::ifstream trace(folder + "/trace.txt");
  Step step{};
  std::string name;
  while (trace >> step.count >> name && name.size() == step.letters.size()) {
    std::ranges::copy(name, step.letters.begin());
    steps.push_back(step);
  }
  if (!trace.eof()) {
    throw std::runtime_error(folder + "/trace.txt: cannot read line " +
                             std::to_string(steps.size() + 1));
  }
}

}  // namespace corepin::bench
