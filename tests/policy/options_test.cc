#include "engine/base/error.h"
#include "tests/policy/test_node.h"

namespace corepin::testing {
namespace {

std::string error_of(const Config& config, const Machine& machine = two_nodes()) {
  try {
    const Policy policy(machine, config);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

#define EXPECT_MENTIONS(text, part) EXPECT_PRED_FORMAT2(::testing::IsSubstring, part, text)

TEST(Options, ErrorsNameTheFileFieldAndCause) {
  Config config = static_config("0", {{"full-pcpus-only", "yes"}});
  config.source = "kubelet.yaml";
  EXPECT_EQ(error_of(config),
            "kubelet.yaml: cpuManagerPolicyOptions: full-pcpus-only: 'yes' is not true or false");
  EXPECT_MENTIONS(error_of(static_config("0", {{"full-cpus", "false"}})),
                  "unknown option 'full-cpus'");
  EXPECT_MENTIONS(error_of(static_config("0,99")),
                  "reservedSystemCPUs: the machine has no online CPU 99");
  EXPECT_MENTIONS(error_of(static_config("")), "static needs reserved CPUs");
  EXPECT_MENTIONS(error_of(static_config("0", {}, "strict")), "topologyManagerPolicy: 'strict'");
  EXPECT_MENTIONS(error_of(static_config("0", {{"isolated-cpus", "20"}})),
                  "isolated-cpus: the machine has no");
  EXPECT_MENTIONS(error_of(static_config("0", {{"min-shared-cpus", "16"}})), "must keep 16 CPUs");
  EXPECT_MENTIONS(error_of(static_config("0", {{"placement", "tight"}})),
                  "not kubelet or best-fit");
  EXPECT_MENTIONS(error_of({.cpu_options = {{"full-pcpus-only", "true"}}}),
                  "needs cpuManagerPolicy static");
  EXPECT_MENTIONS(error_of({.cfs_period_us = 999}), "cpuCFSQuotaPeriod");
}

TEST(Options, AlphaAndBetaOnesNeedTheirGatesEvenWhenFalse) {
  Config config = static_config("0", {{"align-by-socket", "false"}});
  config.feature_gates = {};
  EXPECT_MENTIONS(error_of(config), "CPUManagerPolicyAlphaOptions");
  config.feature_gates = {{"AllAlpha", true}};
  EXPECT_EQ(error_of(config), "");

  config.cpu_options = {{"distribute-cpus-across-numa", "true"}, {"full-pcpus-only", "true"}};
  EXPECT_EQ(error_of(config), "");
  config.feature_gates = {{"CPUManagerPolicyBetaOptions", false}};
  EXPECT_MENTIONS(error_of(config), "CPUManagerPolicyBetaOptions");
}

TEST(Options, TwentyEightOfSixtyFourCombinationsAreLegal) {
  constexpr std::array kNames = {"full-pcpus-only",        "distribute-cpus-across-numa",
                                 "align-by-socket",        "distribute-cpus-across-cores",
                                 "strict-cpu-reservation", "prefer-align-cpus-by-uncorecache"};
  unsigned legal = 0;
  for (Word chosen = 0; chosen < 64; ++chosen) {
    Config config = static_config("0");
    for (const unsigned option : SetBits(chosen)) {
      config.cpu_options[kNames[option]] = "true";
    }
    legal += error_of(config).empty() ? 1 : 0;
  }
  EXPECT_EQ(legal, 28);
}

TEST(Options, SomeDependOnTheMachine) {
  const std::map<std::string, std::string> by_socket = {{"align-by-socket", "true"}};
  EXPECT_MENTIONS(error_of(static_config("0", by_socket, "single-numa-node")),
                  "cannot be used together");
  EXPECT_MENTIONS(error_of(static_config("0", by_socket), make_machine({.sockets = 2})),
                  "no more sockets");

  const Machine nine_nodes = make_machine({.nodes = 9, .cores = 18});
  Config config = static_config("0", {}, "restricted");
  EXPECT_MENTIONS(error_of(config, nine_nodes), "max-allowable-numa-nodes to 9");
  config.topology_options = {{"max-allowable-numa-nodes", "9"}};
  EXPECT_EQ(error_of(config, nine_nodes), "");
  config.topology_options["prefer-closest-numa-nodes"] = "true";
  EXPECT_MENTIONS(error_of(config, nine_nodes), "needs NUMA distances");
}

TEST(Pools, AQuantityIsPlacedRoundedUpAndChargedAsWritten) {
  const TestNode node(t8(), Config{.cpu_policy = "static", .reserved_milli = 1100});
  EXPECT_EQ(to_cpu_list(node.cpus(node.policy.reserved())), "0,4");
  EXPECT_EQ(node.policy.allocatable_milli(), 6900);
}

TEST(Pools, WithNoConfigurationOnlyAllowedCpusAreGranted) {
  Machine machine = t8();
  machine.allowed = CpuSet{0, 2, 3};
  machine.kernel_isolated = {7};
  TestNode node(machine, std::nullopt);
  EXPECT_EQ(node.shared(), "0-6");
  EXPECT_EQ(node.allocate("a", {3}), "UnexpectedAdmissionError");
  EXPECT_EQ(node.allocate("a", {2}), "2-3");
  EXPECT_EQ(node.allocate("b", {.count = 1, .isolated = true}), "7");
}

TEST(Pools, ASubsetKeepsToItselfAndNeverEmptiesItsSharedPool) {
  TestNode node(two_nodes(), static_config("0"), parse_cpu_list("4-7,12-15"));
  EXPECT_EQ(node.allocate("a", {8}), "MinSharedCPUsError");
  EXPECT_EQ(node.allocate("a", {6}), "4-6,12-14");
  EXPECT_EQ(node.shared(), "7,15");
}

TEST(Cgroups, FollowKubeletAndRunc) {
  struct Row {
    std::int64_t milli, quota_us;
    std::uint32_t shares, linear, curved;
  };
  for (const Row& row :
       {Row{0, -1, 2, 1, 1}, Row{1, 1000, 2, 1, 1}, Row{5, 1000, 5, 1, 2},
        Row{100, 10'000, 102, 4, 17}, Row{1000, 100'000, 1024, 39, 100},
        Row{1500, 150'000, 1536, 59, 138}, Row{64'000, 6'400'000, 65'536, 2500, 3023},
        Row{300'000, 30'000'000, 262'144, 10'000, 10'000}}) {
    EXPECT_EQ(container_cgroup({}, Pool::kShared, row.milli, row.milli),
              (CgroupCpu{row.quota_us, 100'000, row.shares, row.curved}));
    EXPECT_EQ(pod_cgroup({}, {Qos::kBurstable, false, row.milli, row.milli, 1, 0}),
              (CgroupCpu{row.quota_us, 100'000, row.shares, row.linear}));
  }
}

}  // namespace
}  // namespace corepin::testing
