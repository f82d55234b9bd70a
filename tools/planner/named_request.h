// A runtime's request for CPUs, as typed on the command line: a name, then settings.
//
//   rx count=4                 rx count=4 nodes=0-1         rx per-node=0:12,1:6
//   rx cpus=2-5                rx count=4 prefer-nodes=1    rx count=2 pool=isolated
#pragma once

#include <string>

#include "engine/policy/request.h"
#include "tools/planner/node_ids.h"

namespace corepin {

class NamedRequest {
 public:
  // Throws Error.
  explicit NamedRequest(std::string_view text);

  const std::string& name() const { return name_; }
  // Borrows from this and from `counts`. Throws Error for a NUMA node that is not there.
  Request on(const Topology& topology, std::vector<std::uint32_t>& counts) const;

 private:
  void apply(std::string_view setting, std::string_view value);

  std::string name_;
  unsigned count_ = 0;
  bool isolated_ = false;
  bool nodes_required_ = false;
  CountsById per_node_;
  CpuSet node_ids_;
  CpuSet exact_;
};

}  // namespace corepin
