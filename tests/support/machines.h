// Machines and configurations for tests and benchmarks, made from a few numbers.
#pragma once

#include <map>
#include <string>

#include "engine/policy/config.h"
#include "engine/topology/machine.h"

namespace corepin::testing {

struct Shape {
  unsigned sockets = 1;
  unsigned nodes = 1;  // in all
  unsigned cores = 4;  // in all
  unsigned threads = 2;
  unsigned l3_groups = 0;    // in all; 0: one a socket
  bool interleaved = false;  // CPU numbers alternate between sockets, as on many Xeons
};

// Numbered as Linux does on x86: thread t of core c is CPU c + t * cores.
inline Machine make_machine(const Shape& shape) {
  const unsigned l3_groups = shape.l3_groups != 0 ? shape.l3_groups : shape.sockets;
  Machine machine;
  for (unsigned cpu = 0; cpu < shape.cores * shape.threads; ++cpu) {
    unsigned core = cpu % shape.cores;
    if (shape.interleaved) {
      core = core % shape.sockets * (shape.cores / shape.sockets) + core / shape.sockets;
    }
    machine.cpus.push_back({.id = cpu,
                            .core = core,
                            .socket = core * shape.sockets / shape.cores,
                            .node = core * shape.nodes / shape.cores,
                            .l3 = core * l3_groups / shape.cores});
  }
  return machine;
}

// Four cores of two threads, with siblings n and n + 4.
inline Machine t8() { return make_machine({}); }

// Two nodes of four cores: 0-3,8-11 and 4-7,12-15.
inline Machine two_nodes() { return make_machine({.sockets = 2, .nodes = 2, .cores = 8}); }

inline Config static_config(std::string_view reserved,
                            std::map<std::string, std::string> options = {},
                            std::string topology_policy = {}) {
  return {.cpu_policy = "static",
          .cpu_options = std::move(options),
          .reserved_cpus = parse_cpu_list(reserved),
          .topology_policy = std::move(topology_policy),
          .feature_gates = {{"CPUManagerPolicyAlphaOptions", true}}};
}

}  // namespace corepin::testing
