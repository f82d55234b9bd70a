// Named requests, resizing and capacity.
#include "tests/policy/test_node.h"

namespace corepin::testing {
namespace {

TEST(Requests, RepeatConflictAndRelease) {
  TestNode node(t8(), static_config("0"));
  EXPECT_EQ(node.allocate("a", {2}), "1,5");
  const std::uint64_t generation = node.grant.generation;
  EXPECT_EQ(node.allocate("a", {2}), "1,5");
  EXPECT_EQ(std::pair(node.outcome.changed, node.grant.generation), std::pair(false, generation));
  EXPECT_EQ(node.allocate("a", {3}), "NameConflict");
  EXPECT_EQ(node.admit({"a"}, {app("c", 2)}), "NameConflict");
  EXPECT_EQ(node.allocate("a", {2}, {.renew = true}), "1,5");
  EXPECT_EQ(node.allocator.release("a", generation).status, Status::kNotFound);
  EXPECT_TRUE(node.allocator.release("a", node.grant.generation).ok());
  EXPECT_EQ(node.allocate("b", {7}), "1-7");
}

TEST(Requests, NamesOfEveryLengthAreKeptWhole) {
  TestNode node(t8(), static_config("0"));
  for (unsigned length = 1; length <= kMaxNameLength; ++length) {
    const std::string name = std::string(length - 1, '\0') + 'x';
    ASSERT_EQ(node.allocate(name, {1}), "4");
    ASSERT_EQ(node.allocator.snapshot().allocations.at(0).name, name);
    ASSERT_EQ(node.allocator.release(std::string(length, '\0')).status, Status::kNotFound);
    ASSERT_TRUE(node.allocator.release(name).ok());
  }
  EXPECT_EQ(node.allocate(std::string(321, 'x'), {1}), "the name has 321 bytes; the limit is 320");
  EXPECT_EQ(node.allocate("", {1}), "the name is empty");
}

TEST(Requests, NeedTheStaticPolicy) {
  TestNode node(t8(), Config{});
  EXPECT_EQ(node.allocate("a", {1}), "UnexpectedAdmissionError");
  EXPECT_TRUE(node.why.permanent);
  EXPECT_EQ(node.admit({"a"}, {app("c", 2)}), "0-7");
}

TEST(Requests, AnExactSetsConflictNamesTheHolder) {
  TestNode node(two_nodes(), static_config("0"));
  const CpuSet wanted = {3, 4};
  EXPECT_EQ(node.allocate("a", {.exact = &wanted}), "3-4");
  const CpuSet overlapping = {4, 5};
  EXPECT_EQ(node.allocate("b", {.exact = &overlapping}), "CPUConflict");
  EXPECT_EQ(node.why.holder.view(), "a");
  EXPECT_EQ(node.why.message.view(), "b asks for CPU 4, which a holds.");
  EXPECT_FALSE(node.why.permanent);
  const CpuSet reserved = {0, 4};
  node.allocate("b", {.exact = &reserved});
  EXPECT_EQ(node.why.message.view(), "b asks for CPU 0, which is reserved.");
  EXPECT_TRUE(node.why.permanent);
}

TEST(Requests, MayNameNodesOrACountForEach) {
  TestNode node(two_nodes(), static_config("0"));
  const std::uint32_t counts[] = {4, 2};
  EXPECT_EQ(node.allocate("a", {.per_node = counts}), "1-2,4,9-10,12");
  EXPECT_EQ(node.allocate("b", {.count = 4, .nodes = 1, .nodes_required = true}),
            "TopologyAffinityError");
  EXPECT_EQ(node.why.largest, 3);
  EXPECT_EQ(node.allocate("b", {.count = 4, .nodes = 1}), "3,5,8,11");
  EXPECT_EQ(node.allocate("c", {.count = 3, .per_node = counts}),
            "the count differs from the number of CPUs named");
}

TEST(Resize, GrowingKeepsAllAndShrinkingKeepsTheFirst) {
  TestNode node(make_machine({.cores = 8, .threads = 1}), static_config("0-1"));
  EXPECT_EQ(node.allocate("other", {2}), "2-3");
  EXPECT_EQ(node.admit({"a"}, {app("c", 2)}), "4-5");
  EXPECT_EQ(node.resize("a", 3, "c"), "4-6");
  node.allocator.release("other");
  EXPECT_EQ(node.resize("a", 5, "c"), "2-6");
  EXPECT_EQ(node.capacity().requested_milli, 5000);
  EXPECT_EQ(node.resize("a", 3, "c"), "4-6");

  const Snapshot before = node.allocator.snapshot();
  EXPECT_EQ(node.resize("a", 7, "c"), "UnexpectedAdmissionError");
  EXPECT_TRUE(node.why.permanent);
  EXPECT_EQ(node.allocator.snapshot().allocations, before.allocations);
  EXPECT_EQ(node.admit({"a"}, {app("c", 3)}), "4-6");
  EXPECT_FALSE(node.outcome.changed);
  EXPECT_EQ(node.resize("a", 1, "c"), "4");
}

TEST(Resize, KeepsToTheRules) {
  TestNode node(two_nodes(),
                static_config("0,8", {{"full-pcpus-only", "true"}}, "single-numa-node"));
  EXPECT_EQ(node.allocate("a", {2}), "1,9");
  EXPECT_EQ(node.resize("a", 3), "SMTAlignmentError");
  EXPECT_EQ(node.resize("a", 8), "TopologyAffinityError");
  EXPECT_EQ(node.resize("a", 6), "1-3,9-11");
  EXPECT_EQ(node.resize("a", 3), "SMTAlignmentError");
  EXPECT_EQ(node.admit({"shared"}, {{"c"}}), "0,4-8,12-15");
  EXPECT_EQ(node.resize("shared", 2, "c"), "ResizeInfeasible");
  EXPECT_EQ(node.resize("absent", 2), "absent is not held");
}

TEST(Capacity, IsNetOfReservedIsolatedAndTheFloor) {
  TestNode node(two_nodes(),
                static_config("0,8", {{"isolated-cpus", "7,15"}, {"min-shared-cpus", "2"}},
                              "single-numa-node"));
  EXPECT_EQ(node.allocate("a", {3}), "1-2,9");
  const auto figures = [](const Capacity& left) {
    return std::array{left.cpus,           left.exclusive_allocatable,
                      left.exclusive_free, left.isolated_free,
                      left.free_cores,     left.largest_request};
  };
  EXPECT_EQ(figures(node.capacity()), (std::array{16U, 10U, 7U, 2U, 4U, 6U}));
  EXPECT_EQ(figures(node.capacity(0)), (std::array{8U, 6U, 3U, 0U, 1U, 3U}));
  EXPECT_EQ(figures(node.capacity(1)), (std::array{8U, 6U, 6U, 2U, 3U, 6U}));
}

}  // namespace
}  // namespace corepin::testing
