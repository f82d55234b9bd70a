// Google Benchmark programs that are run as `PROGRAM WORKLOAD ROUNDS PAIRS`.
//
// Such a program defines register_benchmarks() and links rounds.cc, which has main().
#pragma once

#include <benchmark/benchmark.h>

#include <memory>

#include "bench/support/trace.h"

namespace corepin::bench {

struct Run {
  Workload workload;
  int rounds;
  int pairs;  // in a round
};

// `run` outlives the benchmarks.
void register_benchmarks(const Run& run);

// Times Player(run.workload, arguments...). An iteration is a pair and a repetition is a round.
// Each round goes on where the last one stopped, so no name comes twice.
template <class Player, class... Arguments>
void register_rounds(const char* name, const Run& run, Arguments... arguments) {
  struct Match {
    Match(const Workload& workload, Arguments... rest)
        : player(workload, rest...), replay(workload.steps, player) {}
    Player player;
    Replay<Player> replay;
  };
  auto match = std::make_shared<std::unique_ptr<Match>>();
  auto round = [&run, match, arguments...](benchmark::State& state) {
    if (!*match) {
      *match = std::make_unique<Match>(run.workload, arguments...);
    }
    Replay<Player>& replay = (*match)->replay;
    for (auto _ : state) {
      replay.pair();
    }
  };
  benchmark::RegisterBenchmark(name, round)
      ->Iterations(run.pairs)
      ->Repetitions(run.rounds)
      ->UseRealTime();
}

}  // namespace corepin::bench
