#include "tools/cli/node_flags.h"

namespace corepin::cli {

void NodeFlags::declare_topology(Command& command) {
  command.option("-t,--topology", "FILE", topology, kTopologyHelp);
}

}  // namespace corepin::cli
