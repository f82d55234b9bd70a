// A list of nodes, in YAML or JSON:
//
//   nodes:
//   - {name: du, count: 500, topology: du.csv, config: kubelet.yaml, workloads: [du.yaml]}
#pragma once

#include <map>
#include <vector>

#include "tools/planner/node_files.h"

namespace corepin {

inline constexpr std::int64_t kMaxFleetNodes = 1'000'000;

// Nodes that are alike.
struct NodeGroup {
  NodeFiles files;
  std::vector<std::string> workloads;
  std::optional<std::map<std::string, std::string>> labels;
};

struct FleetNode {
  std::string name;  // unique, and safe as a file's name
  std::size_t group;
};

struct Fleet {
  std::vector<NodeGroup> groups;
  std::vector<FleetNode> nodes;
};

// Paths in the file are relative to it; `defaults` fills in what a node leaves out. Throws Error.
Fleet read_fleet(const std::string& path, const NodeFiles& defaults);

}  // namespace corepin
