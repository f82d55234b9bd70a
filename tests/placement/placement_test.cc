#include "engine/placement/placement.h"

#include <gtest/gtest.h>

#include <set>

#include "engine/base/error.h"
#include "engine/placement/alignment.h"
#include "engine/placement/isolated.h"
#include "tests/support/machines.h"
#include "tests/support/random_machine.h"

namespace corepin::testing {
namespace {

std::string pick(const Machine& machine, const Strategy& strategy, std::string_view free,
                 unsigned count) {
  const Topology topology(machine);
  SlotSet slots = topology.to_slots(parse_cpu_list(free));
  SlotSet taken = topology.none();
  return place(topology, strategy, count, slots, taken) ? to_cpu_list(topology.to_cpus(taken))
                                                        : "none";
}

// Six cores of two threads, then eight of one.
Machine hybrid() {
  Machine machine;
  for (unsigned cpu = 0; cpu < 20; ++cpu) {
    machine.cpus.push_back({.id = cpu, .core = cpu < 12 ? cpu / 2 : cpu});
  }
  return machine;
}

const Machine kTwoSockets = two_nodes();
const Machine kTwoCaches = make_machine({.cores = 8, .l3_groups = 2});

TEST(Topology, GivesEachNodeItsOwnWordsAndKeepsCoresTogether) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    const Topology topology(random_machine(dice));
    ASSERT_EQ(topology.to_cpus(topology.all()), topology.online());
    for (const CpuInfo& cpu : topology.cpus()) {
      const unsigned slot = topology.slot_of(cpu.id);
      ASSERT_EQ(topology.nodes()[topology.node_of_word(slot / kWordBits)].id, cpu.node);
      ASSERT_EQ(count_bits(topology.core_at(slot)),
                std::ranges::count(topology.cpus(), cpu.core, &CpuInfo::core));
    }
  }
}

// Numbered regularly, and so moved a run at a time, or else at random.
Machine any_machine(Dice& dice) {
  const unsigned sockets = dice.between(1, 4);
  const unsigned nodes = dice.one_in(4) ? 1 : sockets * dice.between(1, 3);
  return dice.one_in(3) ? random_machine(dice)
                        : make_machine({.sockets = sockets,
                                        .nodes = nodes,
                                        .cores = sockets * nodes * dice.between(1, 12),
                                        .threads = dice.between(1, 4),
                                        .interleaved = dice.one_in(2)});
}

TEST(Topology, TurnsSlotsIntoTheirCpus) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    Dice dice(seed);
    const Topology topology(any_machine(dice));
    const SlotSet slots = random_subset(dice, topology);
    CpuSet cpus;
    for (const unsigned slot : slots) {
      cpus.insert(topology.cpu_at(slot));
    }
    ASSERT_EQ(to_cpu_list(topology.to_cpus(slots)), to_cpu_list(cpus)) << seed;
  }
}

TEST(Packed, TakesTheCoresThatSortingThemAllWould) {
  unsigned by_word = 0;
  unsigned by_cell = 0;
  for (unsigned seed = 0; seed < 2000; ++seed) {
    Dice dice(seed);
    const Topology topology(any_machine(dice));
    SlotSet free = random_subset(dice, topology);
    const unsigned threads = topology.max_threads();
    const unsigned count = dice.between(1, 12) * threads;
    const SlotSet whole = topology.whole_cores(free);
    if (!topology.uniform_cores() || count >= topology.smallest_group() || count > whole.size()) {
      continue;
    }
    ++(topology.word_order().is_known() ? by_word : by_cell);

    std::set<std::array<unsigned, 5>> ranked;
    for (const Branch& branch : topology.branches()) {
      for (const Cell& cell : branch.cells) {
        SlotSet inside = topology.none();
        cell.add_to(inside);
        for (const unsigned slot : inside& whole) {
          ranked.insert({branch.count_in(free), branch.id, cell.count_in(free), cell.id, slot});
        }
      }
    }
    SlotSet expected = topology.none();
    std::for_each_n(ranked.begin(), count, [&](const auto& key) { expected.insert(key.back()); });
    SlotSet taken = topology.none();
    ASSERT_TRUE(place(topology, {}, count, free, taken));
    ASSERT_TRUE(taken == expected) << seed;
  }
  EXPECT_GT(std::min(by_word, by_cell), 100);
}

TEST(Topology, TakesItsLimitsAndNoMore) {
  // Cores of 13 threads waste the most of each word.
  EXPECT_EQ(Topology(make_machine({.nodes = 63, .cores = 315, .threads = 13})).all().size(), 4095);
  EXPECT_EQ(Topology(make_machine({.nodes = 64, .cores = 2048})).all().size(), 4096);
  EXPECT_THROW(Topology(make_machine({.cores = 4097, .threads = 1})), Error);
  EXPECT_THROW(Topology(make_machine({.nodes = 65, .cores = 65})), Error);
  EXPECT_THROW(Topology(make_machine({.threads = 17})), Error);
  EXPECT_THROW(Topology(Machine{.cpus = {{.id = 1}, {.id = 1}}}), Error);
  EXPECT_THROW(Topology(Machine{}), Error);
}

TEST(Packed, TakesWholeSocketsThenCoresThenThreadsFromTheTightestPlace) {
  EXPECT_EQ(pick(kTwoSockets, {}, "1-15", 10), "1,4-7,9,12-15");
  EXPECT_EQ(pick(kTwoSockets, {}, "0-5,8-13", 2), "4,12");
  EXPECT_EQ(pick(kTwoSockets, {}, "1-15", 3), "1,8-9");
  EXPECT_EQ(pick(kTwoSockets, {}, "0-3", 5), "none");
}

TEST(Packed, VisitsManySocketsInOrder) {
  const Machine machine = make_machine({.sockets = 12, .cores = 36, .threads = 1});
  // Nine sockets with two CPUs free, but for the last, which has one.
  EXPECT_EQ(pick(machine, {}, "0-1,3-4,6-7,9-10,12-13,15-16,18-19,21-22,24", 14),
            "0-1,3-4,6-7,9-10,12-13,15-16,18,24");
  EXPECT_EQ(pick(make_machine({.sockets = 100, .cores = 100}), {}, "0-99,150", 4), "0-1,50,150");
}

TEST(Options, SpreadAlignAndDistribute) {
  EXPECT_EQ(pick(kTwoSockets, {.across_cores = true}, "1-15", 4), "1-3,8");
  EXPECT_EQ(pick(kTwoCaches, {.align_l3 = true}, "3-7,11-15", 4), "4-5,12-13");
  EXPECT_EQ(pick(kTwoSockets, {.across_nodes = true}, "0-15", 12), "0-2,4-6,8-10,12-14");
}

TEST(WholeCores, AddUpWhereCoresDiffer) {
  EXPECT_EQ(pick(hybrid(), {.whole_cores = true}, "0-3,12", 3), "0-1,12");
  EXPECT_EQ(pick(hybrid(), {.whole_cores = true}, "0-4", 3), "none");
  const Machine small_first{.cpus = {{0, 0}, {1, 1}, {2, 1}}};
  EXPECT_EQ(pick(small_first, {.whole_cores = true}, "0-2", 2), "1-2");
}

TEST(Place, MeetsEveryRequestThatCanBeMet) {
  for (unsigned seed = 0; seed < 6000; ++seed) {
    Dice dice(seed);
    const Topology topology(random_machine(dice));
    const unsigned spread = dice.below(4);
    const Strategy strategy{.best_fit = dice.one_in(2),
                            .whole_cores = spread != 3 && dice.one_in(2),
                            .across_nodes = spread == 1,
                            .across_cores = spread == 3,
                            .align_l3 = spread == 2,
                            .by_socket = dice.one_in(2),
                            .every_node = dice.one_in(4)};
    const SlotSet before = random_subset(dice, topology);
    const unsigned count = dice.between(1, dice.one_in(2) ? 8 : before.size() + 1);

    std::set<unsigned> sums = {0};
    std::map<unsigned, std::pair<unsigned, unsigned>> cores;  // threads free, and in all
    for (const CpuInfo& cpu : topology.cpus()) {
      auto& core = cores[strategy.whole_cores ? cpu.core : cpu.id];
      core.first += before.contains(topology.slot_of(cpu.id)) ? 1 : 0;
      ++core.second;
    }
    for (const auto& [id, threads] : cores) {
      for (const unsigned sum : threads.first == threads.second ? sums : std::set<unsigned>()) {
        sums.insert(std::min(sum + threads.first, count + 1));
      }
    }

    SlotSet free = before;
    SlotSet taken = topology.none();
    const bool placed = place(topology, strategy, count, free, taken);
    ASSERT_EQ(placed, sums.contains(count)) << "seed " << seed;
    ASSERT_EQ(taken.size(), placed ? count : 0) << "seed " << seed;
    ASSERT_TRUE(free == before - taken && before.includes(taken)) << "seed " << seed;
    ASSERT_TRUE(!strategy.whole_cores || topology.whole_cores(taken) == taken) << "seed " << seed;
  }
}

TEST(BestFit, UsesTheFewestNodesAndThenTheFewestCaches) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    Dice dice(seed);
    const Topology topology(random_machine(dice));
    const SlotSet before = random_subset(dice, topology);
    const unsigned count = dice.between(1, std::max(1U, before.size() / dice.between(1, 4)));
    SlotSet free = before;
    SlotSet taken = topology.none();
    if (!place(topology, {.best_fit = true}, count, free, taken)) {
      continue;
    }
    std::pair least(kMaxNodes, kMaxCpus);
    for (NodeMask nodes = 1; nodes <= topology.all_nodes(); ++nodes) {
      std::multiset<unsigned, std::greater<>> caches;
      for (const Group& cache : topology.caches()) {
        caches.insert((cache.nodes & nodes) != 0 ? cache.count_in(before) : 0);
      }
      unsigned held = 0;
      unsigned used = 0;
      for (auto cache = caches.begin(); held < count && cache != caches.end(); ++cache, ++used) {
        held += *cache;
      }
      least = held >= count ? std::min(least, {count_bits(nodes), used}) : least;
    }
    const auto caches = static_cast<unsigned>(std::ranges::count_if(
        topology.caches(), [&](const Group& cache) { return cache.count_in(taken) != 0; }));
    ASSERT_EQ(std::pair(count_bits(topology.nodes_of(taken)), caches), least) << "seed " << seed;
  }
}

TEST(BestFit, StaysInOneCacheWithWholeCoresFirst) {
  EXPECT_EQ(pick(kTwoCaches, {.best_fit = true, .align_l3 = true}, "3,5,7,11-15", 5),
            "5,7,12-13,15");
}

TEST(BestFit, TakesTheTightestCacheThatHasWholeCores) {
  EXPECT_EQ(pick(kTwoCaches, {.best_fit = true}, "0-4,8-12", 2), "4,12");
  EXPECT_EQ(pick(kTwoCaches, {.best_fit = true}, "0-5,8-11", 2), "0,8");
}

TEST(BestFit, TakesFastCoresFirst) {
  EXPECT_EQ(pick(hybrid(), {.best_fit = true}, "2-19", 3), "2-4");
  Machine ranked = make_machine({.cores = 8, .threads = 1});
  ranked.cpus[5].performance = ranked.cpus[6].performance = 1;
  EXPECT_EQ(pick(ranked, {.best_fit = true}, "0-7", 3), "0,5-6");
}

TEST(BestFit, TakesNearerNodesFirst) {
  Machine machine = make_machine({.nodes = 4, .cores = 8, .threads = 1, .l3_groups = 4});
  for (unsigned from = 0; from < 4; ++from) {
    for (unsigned to = 0; to < 4; ++to) {
      machine.distances[from][to] = from == to ? 10 : from * to == 3 ? 12 : 20;
    }
  }
  EXPECT_EQ(pick(machine, {.best_fit = true}, "0-7", 4), "2-3,6-7");
}

TEST(Isolated, FollowsStarlingXsOrder) {
  const auto isolated = [](const Machine& machine, std::string_view free, unsigned count) {
    const Topology topology(machine);
    SlotSet slots = topology.to_slots(parse_cpu_list(free));
    SlotSet taken = topology.none();
    EXPECT_EQ(place_isolated(topology, count, slots, taken), 0);
    return to_cpu_list(topology.to_cpus(taken));
  };
  const Machine pairs = make_machine({.cores = 16});
  EXPECT_EQ(isolated(pairs, "2-5,18-20", 4), "2-3,18-19");
  EXPECT_EQ(isolated(pairs, "2-5,18-19,22", 3), "2,4,18");
  EXPECT_EQ(isolated(pairs, "2-4,18-20", 3), "2-3,18");
  EXPECT_EQ(isolated(make_machine({.cores = 16, .threads = 1}), "8-11", 2), "8-9");
  EXPECT_EQ(isolated(make_machine({.threads = 4}), "0-2,5-6,9-10,13-14", 5), "0-1,5,9,13");
  EXPECT_EQ(isolated(hybrid(), "10-13", 3), "10-12");
}

TEST(Alignment, ComparesWithTheEmptyMachine) {
  const Topology topology(kTwoCaches);
  const auto misaligned = [&](std::string_view grantable, std::string_view cpus) {
    return is_misaligned(topology, topology.to_slots(parse_cpu_list(grantable)),
                         topology.to_slots(parse_cpu_list(cpus)));
  };
  EXPECT_FALSE(misaligned("0-15", "0-3"));
  EXPECT_TRUE(misaligned("0-15", "3-4"));
  EXPECT_TRUE(misaligned("0-15", "0-7"));
  EXPECT_FALSE(misaligned("0-7,9,12", "0-7"));
}

}  // namespace
}  // namespace corepin::testing
