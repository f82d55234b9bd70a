#include "bench/support/rounds.h"

#include <iostream>

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (argc != 4) {
    std::cerr << "Usage: " << argv[0] << " [--benchmark_...] WORKLOAD ROUNDS PAIRS\n";
    return 2;
  }
  const corepin::bench::Run run{.workload = corepin::bench::Workload(argv[1]),
                                .rounds = std::stoi(argv[2]),
                                .pairs = std::stoi(argv[3])};
  corepin::bench::register_benchmarks(run);
  const bool ran = benchmark::RunSpecifiedBenchmarks() != 0;
  benchmark::ClearRegisteredBenchmarks();
  return ran ? 0 : 2;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
