// Machines that nobody would build on purpose, for property tests.
#pragma once

#include <algorithm>
#include <random>
#include <vector>

#include "engine/topology/topology.h"

namespace corepin::testing {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  unsigned below(std::size_t limit) { return static_cast<unsigned>(engine_() % limit); }
  unsigned between(unsigned low, unsigned high) { return low + below(high - low + 1); }
  bool one_in(unsigned times) { return below(times) == 0; }
  void shuffle(std::vector<unsigned>& numbers) { std::ranges::shuffle(numbers, engine_); }

 private:
  std::mt19937 engine_;
};

// Unequal nodes with sparse ids, some without CPUs; cores of mixed sizes; offline threads; L3
// groups and sockets that may span nodes; CPU numbers in any order.
inline Machine random_machine(Dice& dice) {
  const unsigned nodes = dice.between(1, 6);
  const unsigned threads = 1U << dice.below(3);
  const bool mixed = dice.one_in(2);
  Machine machine;
  CpuInfo next{.node = dice.below(70), .l3 = 0};
  std::vector<std::uint32_t> node_ids;
  for (unsigned node = 0; node < nodes; ++node) {
    node_ids.push_back(next.node);
    const unsigned cores =
        node > 0 && dice.one_in(6) ? 0 : dice.between(3, dice.one_in(8) ? 40 : 8);
    for (unsigned core = 0; core < cores; ++core) {
      for (unsigned left = mixed ? dice.between(1, threads) : threads; left > 0; --left) {
        machine.cpus.push_back(next);
        next.id += dice.one_in(20) ? 2 : 1;
      }
      ++next.core;
      next.socket += dice.one_in(30) ? 1 : 0;
      next.l3 = *next.l3 + (dice.one_in(4) ? 1 : 0);
    }
    next.node += dice.between(1, 30);
    next.socket += dice.below(2);
  }
  for (std::size_t left = dice.one_in(2) ? machine.cpus.size() : 0; left > 1; --left) {
    std::swap(machine.cpus[left - 1].id, machine.cpus[dice.below(left)].id);
  }
  for (const std::uint32_t from : node_ids) {
    for (const std::uint32_t to : node_ids) {
      machine.distances[from][to] = from == to ? 10 : dice.between(11, 14);
    }
  }
  return machine;
}

inline SlotSet random_subset(Dice& dice, const Topology& topology) {
  const unsigned percent = dice.between(20, 100);
  SlotSet slots = topology.none();
  for (const unsigned slot : topology.all()) {
    if (dice.below(100) < percent) {
      slots.insert(slot);
    }
  }
  return slots;
}

}  // namespace corepin::testing
