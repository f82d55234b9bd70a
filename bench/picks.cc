// Prints the CPUs of each allocation in a trace, for bench/run to hold against kubelet's.
#include <iostream>

#include "bench/support/players.h"

namespace corepin::bench {
namespace {

template <class Player>
struct Printing : Player {
  using Player::Player;

  void allocate(std::string_view name, unsigned count) {
    Player::allocate(name, count);
    std::cout << name;
    for (std::size_t cpu = 0; cpu < this->cpus().size() * 64; ++cpu) {
      if ((this->cpus()[cpu / 64] >> (cpu % 64) & 1) != 0) {
        std::cout << ' ' << cpu;
      }
    }
    std::cout << '\n';
  }
};

template <class Player>
void print_picks(const Workload& workload, int pairs) {
  Printing<Player> player(workload);
  Replay replay(workload.steps, player);
  for (int pair = 0; pair < pairs; ++pair) {
    replay.pair();
  }
}

}  // namespace
}  // namespace corepin::bench

int main(int argc, char** argv) try {
  using namespace corepin::bench;
  const std::string_view call = argc == 4 ? argv[1] : "";
  if (call != "request" && call != "pod") {
    std::cerr << "Usage: " << argv[0] << " request|pod WORKLOAD PAIRS\n";
    return 2;
  }
  const auto print = call == "pod" ? print_picks<PodPlayer> : print_picks<RequestPlayer>;
  print(Workload(argv[2]), std::stoi(argv[3]));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
