#include "tests/ledger/history.h"

#include <gmock/gmock.h>

#include <set>
#include <thread>

#include "tests/ledger/interrupter.h"
#include "tests/support/machines.h"

namespace corepin::testing {
namespace {

using ::testing::HasSubstr;

constexpr unsigned kThreads = 4;
constexpr unsigned kCallsEach = 1500;
constexpr unsigned kContendedNames = 8;
constexpr Limits kLimits{.max_pods = 6, .max_callers = kThreads};

class HistoryTest : public ::testing::Test {
 protected:
  // Threads are put to sleep in mid-call, so that calls overlap even on one core.
  History record(std::uint64_t seed) {
    Allocator allocator(policy_, kLimits);
    History history(std::size_t{kThreads} * kCallsEach);
    std::atomic<std::uint64_t> clock = 0;
    const auto work = [&](unsigned thread) {
      Random random(seed * kThreads + thread);
      std::array<std::uint64_t, kContendedNames> generations{};
      Interrupter interrupter(Interrupter::doze);
      for (unsigned turn = 0; turn < kCallsEach; ++turn) {
        if (!interrupter.armed() && turn % 16 == 0) {
          interrupter.arm(std::chrono::nanoseconds(5'000 + random() % 30'000));
        }
        Call call = random_call(random, random() % kContendedNames);
        call.verb = random() % 32 == 0 ? Verb::kSnapshot : call.verb;
        call.generation = random() % 4 == 0 ? generations[call.name] : 0;
        Event& event = history[thread * kCallsEach + turn];
        event = {call, {}, ++clock};
        event.answer = perform(allocator, call);
        event.ended = ++clock;
        generations[call.name] = event.answer.generation;
      }
    };
    on_threads(kThreads, work);
    return history;
  }

  // One call after another, each ending before the next begins.
  History in_turn(std::initializer_list<Call> calls) {
    Allocator allocator(policy_, kLimits);
    History history;
    for (const Call& call : calls) {
      history.push_back(
          {call, perform(allocator, call), 2 * history.size(), 2 * history.size() + 1});
    }
    EXPECT_EQ(flaw(history), "");
    return history;
  }

  std::string flaw(const History& history) const { return flaw_in(policy_, kLimits, history); }

  static Call allocate(unsigned name) { return {Verb::kAllocate, name, kUnnamed, 2}; }

  const Policy policy_{make_machine({.sockets = 2, .nodes = 2, .cores = 10}), static_config("0")};
};

TEST_F(HistoryTest, CallsFromManyThreadsAreLinearizable) {
  constexpr unsigned kEnoughOverlaps = 400;
  std::set<Verb> succeeded;
  std::set<Status> statuses;
  unsigned overlaps = 0;
  for (unsigned seed = 0; seed < 4 || overlaps < kEnoughOverlaps; ++seed) {
    ASSERT_LT(seed, 1000U) << "calls hardly ever overlap";
    const History history = record(seed);
    ASSERT_EQ(flaw(history), "") << "seed " << seed;
    for (const Event& event : history) {
      // Some other call began and ended inside this one.
      overlaps += event.ended - event.began > std::uint64_t{2} * kThreads ? 1 : 0;
      statuses.insert(event.answer.status);
      if (event.answer.status == Status::kOk) {
        succeeded.insert(event.call.verb);
      }
    }
  }
  EXPECT_EQ(succeeded.size(), static_cast<std::size_t>(Verb::kSnapshot) + 1);
  EXPECT_EQ(statuses, std::set({Status::kOk, Status::kRefused, Status::kNotFound, Status::kLimit}));
}

TEST_F(HistoryTest, TheCheckerRejectsAStaleLookUpUnlessItOverlapped) {
  History history = in_turn({{Verb::kFind, 0}, allocate(0)});
  history[0].ended = 5;
  EXPECT_EQ(flaw(history), "");
  history[0].began = 4;
  EXPECT_THAT(flaw(history), HasSubstr("real-time order"));
}

TEST_F(HistoryTest, TheCheckerRejectsACpuInTwoHands) {
  History history = in_turn({allocate(0), allocate(1)});
  history[1].answer.cpus = history[0].answer.cpus;
  EXPECT_THAT(flaw(history), HasSubstr("model"));
}

TEST_F(HistoryTest, TheCheckerRejectsTwoWinnersOfOneRelease) {
  History history = in_turn({allocate(0), {Verb::kRelease, 0}, {Verb::kRelease, 0}});
  history[2].answer = {.changed = true, .version = 3};
  EXPECT_THAT(flaw(history), HasSubstr("model"));
}

TEST_F(HistoryTest, TheCheckerRejectsATornSnapshot) {
  History history = in_turn({allocate(0), {Verb::kSnapshot}, allocate(1), {Verb::kSnapshot}});
  history[1].answer.digest = history[3].answer.digest;
  EXPECT_THAT(flaw(history), HasSubstr("model"));
}

TEST_F(HistoryTest, TheCheckerRejectsARefusalWithNoCause) {
  History history = in_turn({allocate(0)});
  history[0].answer = {.status = Status::kRefused};
  EXPECT_THAT(flaw(history), HasSubstr("lone caller"));
}

// Each victim is frozen for good, wherever its timer finds it, before the next one starts.
TEST_F(HistoryTest, ThreadsFrozenAtRandomStopNoOtherAndStrandNoCpu) {
#ifdef __aarch64__
  constexpr unsigned kVictims = 30;  // each has a timer, and qemu-user has only 32
#else
  constexpr unsigned kVictims = 48;
#endif
  Allocator allocator(policy_, {.max_pods = kContendedNames, .max_callers = kVictims + 1});
  std::atomic<unsigned> frozen = 0;
  std::atomic<bool> thawed = false;
  const auto victim = [&](unsigned seed) {
    Random random(seed);
    Interrupter interrupter([&] {
      for (++frozen; !thawed;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      }
    });
    interrupter.arm(std::chrono::nanoseconds(50'000 + random() % 100'000));
    while (!thawed) {
      EXPECT_NE(perform(allocator, random_call(random, random() % kContendedNames)).status,
                Status::kBusy);
    }
  };
  const auto take_every_cpu = [&] {
    const Snapshot snapshot = allocator.snapshot();
    EXPECT_EQ(flaw_in(policy_, snapshot), "");
    for (const Allocation& allocation : snapshot.allocations) {
      EXPECT_TRUE(allocator.release(allocation.name).ok());
    }
    Grant grant;
    EXPECT_TRUE(allocator.allocate("all", {.count = policy_.exclusive().size()}, grant).ok());
    EXPECT_TRUE(allocator.release("all").ok());
  };

  std::vector<std::jthread> victims;
  while (victims.size() < kVictims) {
    victims.emplace_back(victim, victims.size());
    while (frozen < victims.size()) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    take_every_cpu();
  }
  thawed = true;
  victims.clear();
  take_every_cpu();
}

}  // namespace
}  // namespace corepin::testing
