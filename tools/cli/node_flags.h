// --topology and --config, which mean the same in every command. Loading throws Error.
#pragma once

#include "engine/policy/config.h"
#include "engine/topology/machine.h"
#include "tools/cli/command.h"

namespace corepin::cli {

// A file, "-", or a synthetic description; this machine if there is none.
Machine load_machine(const std::optional<std::string>& topology);
Config load_config(const std::string& path);

struct NodeFlags {
  std::optional<std::string> topology;
  std::optional<std::string> config_path;

  void declare(Command& command);
  void declare_topology(Command& command);
  void declare_config(Command& command);

  // Policy(flags.machine(), flags.config())
  Machine machine() const { return load_machine(topology); }
  std::optional<Config> config() const {
    return config_path ? std::optional(load_config(*config_path)) : std::nullopt;
  }
};

}  // namespace corepin::cli
