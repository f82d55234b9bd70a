#include "tools/cli/node_flags.h"

namespace corepin::cli {

void NodeFlags::declare(Command& command) {
  declare_topology(command);
  declare_config(command);
}

void NodeFlags::declare_topology(Command& command) {
  command.option("-t,--topology", "FILE", topology, kTopologyHelp);
}

void NodeFlags::declare_config(Command& command) {
  command.option("-c,--config", "FILE", config_path, kConfigHelp);
}

}  // namespace corepin::cli
