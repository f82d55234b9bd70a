#include "tools/cli/node_flags.h"

#include <unistd.h>

#include "engine/formats/config_reader.h"
#include "engine/formats/text_file.h"
#include "engine/formats/topology_reader.h"
#include "engine/host/discovery.h"

namespace corepin::cli {

Machine load_machine(const std::optional<std::string>& topology) {
  if (!topology) {
    return discover_machine();
  }
  if (access(topology->c_str(), F_OK) != 0 && is_synthetic_description(*topology)) {
    return read_machine(*topology, "--topology");
  }
  return read_machine(read_text_file(*topology), source_name(*topology));
}

Config load_config(const std::string& path) {
  return read_config(read_text_file(path), source_name(path));
}

void NodeFlags::declare(Command& command) {
  declare_topology(command);
  declare_config(command);
}

void NodeFlags::declare_topology(Command& command) {
  command.option("-t,--topology", "FILE", topology,
                 "Output of lscpu -p or -e, hwloc XML, or a description such as\n"
                 "'package:2 core:8 pu:2' (default: this machine)");
}

void NodeFlags::declare_config(Command& command) {
  command.option("-c,--config", "FILE", config_path,
                 "A KubeletConfiguration, PerformanceProfile or kubespray variables\n"
                 "(default: static policy, best-fit, the first CPU reserved)");
}

}  // namespace corepin::cli
