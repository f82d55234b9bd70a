// Running a command as a child that stands in for this process: it gets the signals sent here, and
// its exit status comes back.
#pragma once

#include <string>
#include <vector>

#include "engine/base/function_ref.h"

namespace corepin::cli {

// As env, nice and timeout use them.
inline constexpr int kExitCannotStart = 125;
inline constexpr int kExitCannotExecute = 126;
inline constexpr int kExitNotFound = 127;

struct Ending {
  int exit_status = 0;       // 128 + N after signal N
  bool childless = false;    // every descendant has ended too
  bool interrupted = false;  // by the terminal's Ctrl-C
};

// `prepare` runs in the child, before the command, and may throw. No other thread may exist.
// Signals stay blocked afterwards, so that none cuts the clean-up short.
Ending supervise(const std::vector<std::string>& command, FunctionRef<void()> prepare);

// Dies of SIGINT, which is how a shell learns that it should stop its script too.
void pass_on_interrupt();

}  // namespace corepin::cli
