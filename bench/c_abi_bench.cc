// A pair through the shared library, as a named request and as a pod.
#include "bench/support/players.h"
#include "bench/support/rounds.h"

void corepin::bench::register_benchmarks(const Run& run) {
  register_rounds<RequestPlayer>("request", run);
  register_rounds<PodPlayer>("pod", run);
}
