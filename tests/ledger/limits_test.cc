// The ledger at its limits: as many records, as large a record and as late a version as it takes.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <bitset>
#include <thread>

#include "tests/ledger/calls.h"
#include "tests/ledger/interrupter.h"
#include "tests/support/machines.h"

namespace corepin::testing {
namespace {

using ::testing::HasSubstr;

// Containers with the longest names, and `milli` millicores each.
class LargePod {
 public:
  LargePod(char letter, unsigned containers, std::int64_t milli) : name_(kMaxNameLength, letter) {
    names_.reserve(containers);
    while (names_.size() < containers) {
      names_.push_back(std::to_string(names_.size()));
      names_.back().resize(kMaxContainerNameLength, letter);
      containers_.push_back(
          {.name = names_.back(), .resources = {.cpu_limit = milli, .memory_limit = 1 << 20}});
    }
  }

  PodSpec spec() const { return {.name = name_, .containers = containers_}; }

  // Whether the engine has this pod whole. False if it has none of it.
  bool is_in(const Allocator& allocator) const {
    const auto check = [&](const PodPlacement& pod) {
      ASSERT_EQ(pod.container_count, names_.size());
      auto name = names_.begin();
      SlotSet all;
      pod.for_each_container([&](const ContainerPlacement& container) {
        EXPECT_EQ(container.name, *name++);
        EXPECT_FALSE(container.cpus.empty() || all.intersects(container.cpus));
        all |= container.cpus;
      });
    };
    return allocator.find_pod(name_, check).ok();
  }

 private:
  std::string name_;
  std::vector<std::string> names_;
  std::vector<ContainerSpec> containers_;
};

TEST(LimitsTest, HoldsMaxPodsAndNoMore) {
  const Policy policy(t8(), static_config("0"));
  const ContainerSpec container{.name = "app"};
  for (const unsigned max_pods : {1, 17, 1024, 25'000}) {
    Allocator allocator(policy, {.max_pods = max_pods, .prefault = Limits::Prefault::kNone});
    Refusal why;
    const auto admit = [&](unsigned pod, CallOptions options = {}) {
      const std::string name = fmt::format("pod-{}", pod);
      return allocator.admit(
          {.name = name, .containers = {&container, 1}}, [](const PodPlacement&) {}, options, &why);
    };
    for (unsigned pod = 0; pod < max_pods; ++pod) {
      ASSERT_TRUE(admit(pod).ok()) << pod << " of " << max_pods;
    }
    EXPECT_EQ(admit(max_pods).status, Status::kLimit);
    EXPECT_THAT(std::string(why.message.view()), HasSubstr("max_pods"));
    EXPECT_EQ(admit(max_pods, {.dry_run = true}).status, Status::kLimit);
    EXPECT_EQ(allocator.version(), max_pods);
    EXPECT_EQ(allocator.snapshot().allocations.size(), max_pods);

    EXPECT_TRUE(admit(0, {.renew = true}).changed) << "a full engine can still replace a record";
    EXPECT_TRUE(allocator.release("pod-0").ok());
    EXPECT_TRUE(admit(max_pods).ok());
  }
}

// Buckets are long here, and grow and shrink under callers that are asleep in mid-call.
TEST(LimitsTest, ANearlyFullEngineLosesNoNameAndInventsNone) {
  constexpr unsigned kThreads = 4;
  constexpr unsigned kNamesEach = 256;
  const Policy policy(t8(), static_config("0"));
  Allocator allocator(policy, {.max_pods = kThreads * kNamesEach, .max_callers = kThreads});
  std::atomic<std::size_t> total = 0;
  const auto work = [&](unsigned thread) {
    Random random(thread);
    Interrupter interrupter(Interrupter::doze);
    const ContainerSpec container{.name = "app"};
    std::bitset<kNamesEach> held;
    for (unsigned turn = 0; turn < 10'000; ++turn) {
      if (!interrupter.armed() && turn % 64 == 0) {
        interrupter.arm(std::chrono::nanoseconds(5'000 + random() % 30'000));
      }
      const unsigned pick = random() % kNamesEach;
      const std::string name = fmt::format("{}/{}", thread, pick);
      const bool wanted = (random() % 16 == 0) == (turn / 1000 % 2 == 1);
      const Outcome outcome = wanted
                                  ? allocator.admit({.name = name, .containers = {&container, 1}},
                                                    [](const PodPlacement&) {})
                                  : allocator.release(name);
      ASSERT_EQ(outcome.status, wanted || held[pick] ? Status::kOk : Status::kNotFound);
      ASSERT_EQ(outcome.changed, wanted != held[pick]);
      held[pick] = wanted;
    }
    total += held.count();
  };
  on_threads(kThreads, work);
  EXPECT_EQ(allocator.snapshot().allocations.size(), total);
}

// Resizing lists each added CPU, so this is the longest record that there can be.
TEST(LimitsTest, TheLargestPodOnTheLargestMachineLeavesItsNeighboursWhole) {
  const Policy policy(make_machine({.sockets = 16, .nodes = 64, .cores = 2048}),
                      static_config("0"));
  const Limits limits{.max_pods = 3, .max_containers = kMaxContainers, .max_callers = 1};
  Allocator allocator(policy, limits);
  const auto receive = [](const PodPlacement&) {};
  const LargePod pods[] = {
      {'a', kMaxContainers, kMilli}, {'b', kMaxContainers, kMilli}, {'c', kMaxContainers, kMilli}};
  for (const LargePod& pod : pods) {
    ASSERT_TRUE(allocator.admit(pod.spec(), receive).ok());
  }
  const PodSpec growing = pods[1].spec();
  for (const ContainerSpec& container : growing.containers) {
    Grant grant;
    ASSERT_TRUE(allocator.resize(growing.name, container.name, 13, grant).ok());
  }
  for (const LargePod& pod : pods) {
    EXPECT_TRUE(pod.is_in(allocator));
  }
  const Snapshot snapshot = allocator.snapshot();
  EXPECT_EQ(flaw_in(policy, snapshot), "");
  EXPECT_EQ(snapshot.allocations.at(1).held().size(), 13 * kMaxContainers);
  EXPECT_TRUE(Allocator(policy, limits, snapshot).snapshot().allocations == snapshot.allocations);
}

TEST(LimitsTest, LargePodsAreReadWholeWhileTheyComeAndGo) {
  const Policy policy(make_machine({.sockets = 2, .nodes = 4, .cores = 128}), static_config("0"));
  Allocator allocator(policy, {.max_pods = 2, .max_callers = 3});
  const LargePod pods[] = {{'a', 64, kMilli}, {'b', 40, 2 * kMilli}};
  std::ptrdiff_t sightings = 0;
  const auto churn = [&](const std::stop_token& stop, const LargePod* pod) {
    while (!stop.stop_requested()) {
      EXPECT_TRUE(allocator.admit(pod->spec(), [](const PodPlacement&) {}).ok());
      EXPECT_TRUE(pod->is_in(allocator));
      EXPECT_TRUE(allocator.release(pod->spec().name).ok());
    }
  };
  const std::jthread first(churn, &pods[0]);
  const std::jthread second(churn, &pods[1]);
  while (sightings < 300 && !HasFailure()) {
    sightings += std::ranges::count_if(pods, [&](auto& pod) { return pod.is_in(allocator); });
    EXPECT_EQ(flaw_in(policy, allocator.snapshot()), "");
  }
}

TEST(LimitsTest, VersionsNeverWrap) {
  constexpr std::uint64_t kLast = bits_below(48);
  const Policy policy(t8(), static_config("0"));
  Allocator allocator(policy, {}, {.version = kLast - 1});
  Grant grant;
  Refusal why;
  EXPECT_EQ(allocator.allocate("last", {.count = 1}, grant).version, kLast);
  EXPECT_EQ(allocator.allocate("late", {.count = 1}, grant, {}, &why).status, Status::kLimit);
  EXPECT_THAT(std::string(why.message.view()), HasSubstr("versions"));
  EXPECT_EQ(allocator.snapshot().version, kLast);
  EXPECT_TRUE(allocator.find("last", "", grant).ok());
}

}  // namespace
}  // namespace corepin::testing
