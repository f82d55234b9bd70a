// Sees every allocation of the process. Link allocation_hook.cc, and define the function below.
// Sanitizers replace the same functions, so the two cannot be combined.
#pragma once

namespace corepin::testing {

// Runs on the allocating thread, and must not allocate.
void before_allocation();

}  // namespace corepin::testing
