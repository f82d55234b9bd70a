// Pod admission. R numbers are faults that users of other CPU managers have reported.
#include "tests/policy/test_node.h"

namespace corepin::testing {
namespace {

const std::map<std::string, std::string> kWholeCores = {{"full-pcpus-only", "true"}};
const std::map<std::string, std::string> kBestFit = {{"placement", "best-fit"}};

ContainerSpec wants_isolated(unsigned cpus, Resources resources = {.cpu_request = 100}) {
  return {"c", Role::kApp, resources, cpus};
}

Config pod_level_config(const std::string& topology_policy) {
  Config config = static_config("0", {}, topology_policy);
  config.topology_scope = "pod";
  config.feature_gates = {{"PodLevelResourceManagers", true}};
  return config;
}

std::string hints_of(const TestNode& node, PodSpec pod,
                     const std::vector<ContainerSpec>& containers, std::optional<unsigned> index) {
  pod.containers = containers;
  std::string text;
  const HintOutcome outcome = node.allocator.hints(pod, index, [&](const Hint& hint) {
    text += std::to_string(hint.nodes) + (hint.preferred ? "* " : " ");
    return true;
  });
  return outcome.any_node ? "any" : text;
}

TEST(Qos, OnlyWholeCpusOfAGuaranteedPodAreExclusive) {
  TestNode node(t8(), static_config("0"));
  EXPECT_EQ(node.admit({"a"}, {app("whole", 2), {"half", Role::kApp, guaranteed(1500)}}),
            "1,5 0,2-4,6-7");
  EXPECT_EQ(node.admit({"b"}, {app("whole", 1), {"no-memory", Role::kApp, {.cpu_limit = 1000}}}),
            "0,2-4,6-7 0,2-4,6-7");
  EXPECT_EQ(node.admit({"c"}, {{"zero", Role::kApp, {0, 1000, 1, 1}}}), "0,2-4,6-7");
}

TEST(Admission, IsWholeOrNothing) {
  TestNode node(t8(), static_config("0"));
  EXPECT_EQ(node.admit({"a"}, {app("fits", 4), app("not", 4)}), "UnexpectedAdmissionError");
  EXPECT_EQ(node.why.container.view(), "not");
  EXPECT_EQ(node.allocator.version(), 0);
  EXPECT_EQ(node.shared(), "0-7");
}

TEST(Admission, ADryRunGivesTheSameAnswerAndChangesNothing) {
  TestNode node(t8(), static_config("0"));
  EXPECT_EQ(node.admit({"a"}, {app("c", 2)}, {.dry_run = true}), "1,5");
  EXPECT_EQ(node.allocator.version(), 0);
  EXPECT_EQ(node.admit({"a"}, {app("c", 2)}), "1,5");
}

TEST(Admission, TheFitCheckComesLastAndIsNotKubelets) {
  TestNode node(t8(), static_config("0"));
  const std::vector<ContainerSpec> heavy = {{"c", Role::kApp, {.cpu_request = 6000}}};
  EXPECT_EQ(node.admit({.name = "a", .overhead_milli = 250}, heavy), "0-7");
  EXPECT_EQ(node.admit({"b"}, {app("c", 1)}), "OutOfcpu");
  EXPECT_EQ(std::tuple(node.why.asked, node.why.largest, node.why.permanent),
            std::tuple(1000, 750, false));
  EXPECT_EQ(node.admit({"b"}, {app("c", 1)}, {.kubelet = true}), "4");
  EXPECT_EQ(node.admit({"c"}, heavy, {.kubelet = true}), "0-3,5-7");
  EXPECT_EQ(node.allocator.snapshot().allocations.size(), 2);
}

TEST(Admission, BadPodsAreNamed) {
  TestNode node(t8(), static_config("0"));
  EXPECT_EQ(node.admit({"a"}, {}), "pod a has no containers");
  EXPECT_EQ(node.admit({"a"}, {app("c", 1), app("c", 1)}),
            "pod a: container 'c': two containers have this name");
  EXPECT_EQ(node.admit({"a"}, {{"c", Role::kApp, {2, 1}}}),
            "pod a: container 'c': the cpu request is above its limit");
  EXPECT_EQ(node.admit({.name = "a", .affinity = 2}, {app("c", 1)}),
            "pod a: the node mask has a NUMA node that does not exist");
}

TEST(InitContainers, ASidecarsCpusAreNotReused) {
  TestNode node(t8(), static_config("0"));
  EXPECT_EQ(node.admit({"a"}, {sidecar("s", 2), app("c", 2)}), "1,5 2,6");
}

TEST(InitContainers, ACpuIsFreedWithItsLastHolder) {
  TestNode node(t8(), static_config("0"));
  EXPECT_EQ(node.admit({"a"}, {init("i", 4), app("c", 2)}), "1-2,5-6 1,5");
  EXPECT_TRUE(node.allocator.release_container("a", "i").ok());
  EXPECT_EQ(node.shared(), "0,2-4,6-7");
  EXPECT_TRUE(node.allocator.release_container("a", "c").ok());
  EXPECT_TRUE(node.allocator.snapshot().allocations.empty());
}

TEST(InitContainers, AreReusedAcrossAnotherPodsAdmission) {
  TestNode node(t8(), static_config("0"));
  const std::vector pod = {init("i", 2), app("c", 2)};
  EXPECT_EQ(node.admit({"a"}, pod, {.kubelet = true}, 0), "1,5");
  EXPECT_EQ(node.admit({"b"}, {app("c", 2)}, {.kubelet = true}, 0), "2,6");
  EXPECT_EQ(node.admit({"a"}, pod, {.kubelet = true}, 1), "1,5");
}

TEST(Repeats, ARestartKeepsItsCpusAndOutlivesALateRelease) {
  TestNode node(t8(), static_config("0"));
  EXPECT_EQ(node.admit({"a"}, {app("c", 2)}), "1,5");
  const std::uint64_t old_instance = node.placed[0].generation;
  EXPECT_EQ(node.admit({"a"}, {app("c", 2)}, {.renew = true}, 0), "1,5");
  EXPECT_EQ(node.allocator.release_container("a", "c", old_instance).status, Status::kNotFound);
  EXPECT_EQ(node.shared(), "0,2-4,6-7");
  EXPECT_TRUE(node.allocator.release_container("a", "c", node.placed[0].generation).ok());
}

TEST(Repeats, ComeBeforeEveryCheck) {
  TestNode whole(make_machine({.cores = 7}), static_config("0", kWholeCores));
  EXPECT_EQ(whole.admit({"a"}, {app("c", 8)}), "1-4,8-11");
  EXPECT_EQ(whole.admit({"a"}, {app("c", 8)}), "1-4,8-11");
  EXPECT_FALSE(whole.outcome.changed);
  EXPECT_EQ(whole.admit({"a"}, {app("c", 2)}), "NameConflict");

  TestNode small(make_machine({.threads = 1}), pod_level_config("restricted"));
  const PodSpec pod{.name = "a", .resources = guaranteed(2000)};
  EXPECT_EQ(small.admit(pod, {{"c"}}), "1-2");
  Allocator restarted(small.policy, {}, small.allocator.snapshot(), 1);
  const ContainerSpec container{"c"};
  const Outcome again =
      restarted.admit({.name = "a", .resources = pod.resources, .containers = {&container, 1}},
                      [](const PodPlacement&) {});
  EXPECT_TRUE(again.ok() && !again.changed);
  EXPECT_EQ(restarted.snapshot().allocations, small.allocator.snapshot().allocations);
}

TEST(SharedPool, IsNeverEmptied) {
  TestNode node(make_machine({.threads = 1}),
                static_config("0", {{"strict-cpu-reservation", "true"}}));
  EXPECT_EQ(node.admit({"best-effort"}, {{"c"}}), "1-3");
  EXPECT_EQ(node.admit({"a"}, {app("c", 3)}), "MinSharedCPUsError");
  EXPECT_TRUE(node.why.permanent);
  EXPECT_EQ(node.why.largest, 2);
}

TEST(UnevenCores, NeverGiveAReservedCpu) {
  Machine hybrid;
  for (unsigned cpu = 0; cpu < 28; ++cpu) {
    hybrid.cpus.push_back({.id = cpu, .core = cpu < 16 ? cpu / 2 : cpu});
  }
  EXPECT_EQ(TestNode(hybrid, static_config("0")).admit({"a"}, {app("c", 2)}), "2-3");

  Machine one_offline = make_machine({.sockets = 2, .nodes = 2, .cores = 48});
  one_offline.cpus.pop_back();
  TestNode node(one_offline, static_config("0-1,48-49", kWholeCores));
  EXPECT_EQ(node.admit({"a"}, {app("c", 20)}), "2-11,50-59");
}

TEST(TopologyPolicy, NeedsNoEnumerationOnManyNodes) {
  Config config = static_config("0", {{"distribute-cpus-across-numa", "true"}}, "best-effort");
  config.topology_options = {{"max-allowable-numa-nodes", "64"}};
  TestNode node(make_machine({.sockets = 16, .nodes = 64, .cores = 2048}), config);
  node.admit({"a"}, {app("c", 2001)});
  ASSERT_EQ(node.placed.size(), 1);
  EXPECT_EQ(node.placed[0].cpus.size(), 2001);
  const Topology& topology = node.policy.topology();
  EXPECT_EQ(count_bits(topology.nodes_of(topology.to_slots(node.placed[0].cpus))), 32);

  Machine few_with_cpus = two_nodes();
  for (unsigned from = 0; from < 34; ++from) {
    for (unsigned to = 0; to < 34; ++to) {
      few_with_cpus.distances[from][to] = from == to ? 10 : 80;
    }
  }
  const TestNode accelerators(few_with_cpus, static_config("0", {}, "restricted"));
  EXPECT_EQ(hints_of(accelerators, {"a"}, {app("c", 2)}, 0), "1* 2* 3 ");
}

TEST(TopologyPolicy, TheCallersAffinityReplacesIt) {
  TestNode node(two_nodes(), static_config("0", {}, "single-numa-node"));
  EXPECT_EQ(node.admit({.name = "a", .affinity = 2}, {app("c", 2)}), "4,12");
  EXPECT_EQ(node.admit({"b"}, {app("c", 10)}), "TopologyAffinityError");
  EXPECT_TRUE(node.why.permanent);
  EXPECT_EQ(node.admit({.name = "b", .affinity = 3}, {app("c", 10)}), "1-2,5-7,9-10,13-15");
}

TEST(TopologyPolicy, PodScopeAlignsTheSum) {
  Config config = static_config("0", {}, "single-numa-node");
  const std::vector pod = {app("c", 4), app("d", 4)};
  EXPECT_EQ(TestNode(two_nodes(), config).admit({"a"}, pod), "1-2,9-10 4-5,12-13");
  config.topology_scope = "pod";
  EXPECT_EQ(TestNode(two_nodes(), config).admit({"a"}, pod), "4-5,12-13 6-7,14-15");
}

TEST(TopologyPolicy, PrefersTheClosestNodesIfAsked) {
  Machine machine = make_machine({.nodes = 4, .cores = 8, .threads = 1});
  for (unsigned pair = 0; pair < 16; ++pair) {
    machine.distances[pair / 4][pair % 4] = pair % 5 == 0 ? 10 : pair == 7 || pair == 13 ? 12 : 20;
  }
  Config config = static_config("0", {}, "restricted");
  EXPECT_EQ(TestNode(machine, config).admit({"a"}, {app("c", 4)}), "2-5");
  config.topology_options = {{"prefer-closest-numa-nodes", "true"}};
  EXPECT_EQ(TestNode(machine, config).admit({"a"}, {app("c", 4)}), "2-3,6-7");
}

TEST(Hints, FollowWhatThePodHolds) {
  TestNode node(two_nodes(), static_config("0"));
  const std::vector pod = {init("i", 2), app("c", 8)};
  EXPECT_EQ(hints_of(node, {"a"}, {{"shared"}}, 0), "any");
  EXPECT_EQ(hints_of(node, {"a"}, pod, std::nullopt), "2* 3 ");
  EXPECT_EQ(hints_of(node, {"a"}, {app("c", 16)}, 0), "");
  EXPECT_EQ(node.admit({"a"}, pod, {.kubelet = true}, 0), "1,9");
  EXPECT_EQ(hints_of(node, {"a"}, pod, 1), "3 ");
}

TEST(Refusals, NameTheContainerTheRuleAndWhatIsFree) {
  TestNode node(make_machine({.sockets = 2, .nodes = 2, .cores = 8, .threads = 1}),
                static_config("0,4", {}, "single-numa-node"));
  EXPECT_EQ(node.admit({"default/du"}, {app("l1", 4)}), "TopologyAffinityError");
  EXPECT_EQ(node.why.message.view(),
            "container l1 of default/du asks for 4 exclusive CPUs, but topology policy "
            "single-numa-node needs them on one NUMA node. It can never fit, even with everything "
            "released. The largest request that fits now is 3. Free by NUMA node: node 0 has 3, "
            "node 1 has 3.");

  TestNode halves(t8(), static_config("0-3", kWholeCores));
  EXPECT_EQ(halves.admit({"a"}, {app("c", 2)}), "SMTAlignmentError");
  const Refusal& why = halves.why;
  EXPECT_EQ(std::tuple(why.asked, why.free_cpus[0], why.free_cores[0], why.largest, why.permanent),
            std::tuple(2, 4, 0, 0, true));
}

TEST(Quota, IsLiftedExactlyForExclusiveContainersAndTheirPod) {
  TestNode node(make_machine({.threads = 1}),
                Config{.cpu_policy = "static", .reserved_milli = 200});
  node.admit({"a"}, {app("pinned", 1), {"shared", Role::kApp, guaranteed(500)}});
  EXPECT_EQ(node.placed.at(0).cgroup.quota_us, -1);
  EXPECT_EQ(node.placed.at(1).cgroup.quota_us, 50'000);
  EXPECT_EQ(node.pod_cgroup, (CgroupCpu{-1, 100'000, 1536, 59}));
  node.admit({"b"}, {{"shared", Role::kApp, guaranteed(500)}});
  EXPECT_EQ(node.pod_cgroup.quota_us, 50'000);
}

TEST(IsolatedPool, IsGivenOnlyOnRequest) {
  Machine machine = make_machine({.cores = 8, .threads = 1});
  machine.kernel_isolated = {5, 6, 7};
  TestNode node(machine, static_config("0", {{"isolated-cpus", "kernel"}}));
  EXPECT_EQ(node.admit({"a"}, {app("c", 1)}), "1");
  EXPECT_EQ(node.admit({"b"}, {wants_isolated(0)}), "0,2-4");
  EXPECT_EQ(node.admit({"c"}, {wants_isolated(4)}), "OutOfIsolatedCPUs");
  EXPECT_EQ(node.policy.allocatable_milli(), 4000);
}

TEST(IsolatedPool, KeepsSiblingsTogetherAndTellsAGuaranteedPod) {
  TestNode node(t8(), static_config("0", {{"isolated-cpus", "2,3,6,7"}}));
  EXPECT_EQ(node.admit({"a"}, {wants_isolated(2)}), "2,6");
  EXPECT_EQ(node.admit({"b"}, {wants_isolated(2)}), "3,7");
  node.allocator.release("a");
  node.allocator.release("b");
  EXPECT_EQ(node.admit({"a"}, {wants_isolated(1)}), "2");
  EXPECT_EQ(node.admit({"b"}, {wants_isolated(1)}), "6");
  EXPECT_EQ(node.admit({"c"}, {wants_isolated(2, guaranteed(2000))}), "1,5");
  EXPECT_TRUE(node.placed.at(0).isolated_ignored);
  EXPECT_EQ(node.capacity().isolated_free, 2);
}

TEST(PlatformPods, RunOnTheReservedCpusUncharged) {
  TestNode node(t8(), static_config("0,3-4", {{"platform-namespaces", "kube-system, vault"},
                                              {"isolated-cpus", "3"}}));
  EXPECT_EQ(node.admit({"a", "vault"}, {app("c", 64)}), "0,4");
  EXPECT_EQ(node.placed.at(0).cgroup.quota_us, 6'400'000);
  EXPECT_EQ(node.admit({"b", "default", true}, {{"c"}}), "0,4");
  EXPECT_EQ(node.capacity().requested_milli, 0);
}

TEST(PodLevel, ContainersDivideThePodsOwnCpus) {
  TestNode node(make_machine({.cores = 8, .threads = 1}), pod_level_config("best-effort"));
  const PodSpec pod{.name = "a", .resources = {5000, 5000, 9, 9}};
  EXPECT_EQ(node.admit(pod, {app("c", 3), app("d", 2), {"e"}}), "EmptyPodSharedPoolError");
  EXPECT_EQ(node.admit(pod, {{"i", Role::kInit}, app("c", 3), {"d"}}), "1-5 1-3 4-5");
  EXPECT_EQ(node.placed.at(2).pool, Pool::kPod);
  EXPECT_EQ(node.pod_cgroup.quota_us, 500'000);
  node.allocator.release_container("a", "c");
  EXPECT_EQ(node.shared(), "0,6-7");
}

TEST(BestFitPods, HoldNoMoreThanTheirPeak) {
  TestNode node(t8(), static_config("0", kBestFit));
  EXPECT_EQ(node.admit({"a"}, {init("i", 1), app("c", 2)}), "1 1,5");
}

TEST(BestFitPods, AreNotTrappedByASmallInitContainer) {
  TestNode node(make_machine({.sockets = 2, .nodes = 2, .cores = 32}),
                static_config("0", kBestFit, "single-numa-node"));
  EXPECT_EQ(node.admit({"a"}, {init("i", 1), app("c", 26)}), "1 1-13,33-45");
  EXPECT_EQ(node.admit({"b"}, {init("i", 1), app("c", 26)}), "16 16-28,48-60");
}

TEST(BestFitPods, HonourBothOptionsOfAPair) {
  TestNode sockets(make_machine({.sockets = 2, .nodes = 8, .cores = 128}),
                   static_config("0,64,128,192",
                                 {{"placement", "best-fit"},
                                  {"distribute-cpus-across-cores", "true"},
                                  {"align-by-socket", "true"}},
                                 "best-effort"));
  sockets.admit({"a"}, {app("c", 120)});
  EXPECT_EQ(sockets.placed.at(0).cpus.size(), 120);
  EXPECT_TRUE(parse_cpu_list("1-63,129-191").includes(sockets.placed.at(0).cpus));
  EXPECT_TRUE(sockets.placed.at(0).cpus.includes(parse_cpu_list("1-63")));

  TestNode nodes(
      make_machine({.nodes = 4, .cores = 256, .threads = 1}),
      static_config("0", {{"placement", "best-fit"}, {"distribute-cpus-across-numa", "true"}}));
  EXPECT_EQ(nodes.admit({.name = "a", .affinity = 15}, {app("c", 176)}),
            "1-44,64-107,128-171,192-235");
}

TEST(BestFitPods, CountOnlyAllocatableCpusTowardsThePreferredWidth) {
  const Machine machine = make_machine({.nodes = 8, .cores = 128, .threads = 1});
  const char* const reserved = "0,16,32,48,64,80,96,112";
  EXPECT_EQ(
      TestNode(machine, static_config(reserved, {}, "restricted")).admit({"a"}, {app("c", 112)}),
      "TopologyAffinityError");
  TestNode node(machine, static_config(reserved, kBestFit, "restricted"));
  node.admit({"a"}, {app("c", 112)});
  EXPECT_TRUE(node.outcome.ok());
}

}  // namespace
}  // namespace corepin::testing
