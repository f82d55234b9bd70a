#include "engine/cpuset/cpu_set.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "engine/base/error.h"

namespace corepin {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(CpuList, ReadsAnyOrderAndSpacing) {
  EXPECT_EQ(to_cpu_list(parse_cpu_list(" 8, 0 - 3,2,62-130\n")), "0-3,8,62-130");
  EXPECT_EQ(to_cpu_list(parse_cpu_list("0-8191")), "0-8191");
  EXPECT_EQ(to_cpu_list(parse_cpu_list("63,128,190-191,255-256")), "63,128,190-191,255-256");
  EXPECT_TRUE(parse_cpu_list(" \n").empty());
}

TEST(CpuList, NamesWhatIsWrong) {
  for (const auto& [text, cause] : std::map<std::string, std::string>{{"3-2", "runs backwards"},
                                                                      {"1,,2", "not a CPU number"},
                                                                      {"-1", "'-1'"},
                                                                      {"1-2-3", "'1-2-3'"},
                                                                      {"abc", "'abc'"},
                                                                      {"0-8192", "8191"}}) {
    EXPECT_THAT([list = text] { parse_cpu_list(list); }, ThrowsMessage<Error>(HasSubstr(cause)));
  }
}

TEST(CpuMask, UsesTheKernelsGroups) {
  EXPECT_EQ(to_cpu_mask({0, 1, 2, 3, 8, 32}), "1,0000010f");
  EXPECT_EQ(to_cpu_mask({}), "0");
  EXPECT_EQ(parse_cpu_mask("00000001,0000010F\n"), (CpuSet{0, 1, 2, 3, 8, 32}));
  EXPECT_THROW(parse_cpu_mask("12g"), Error);
}

TEST(BitSet, AgreesWithStdSetAcrossWidths) {
  std::mt19937 random(1);
  const auto fill = [&](CpuSet& bits, std::set<unsigned>& model) {
    const unsigned limit = 1 + random() % 400;
    for (unsigned left = random() % 200; left > 0; --left) {
      const unsigned member = random() % limit;
      bits.insert(member);
      model.insert(member);
    }
  };
  const auto members = [](const CpuSet& bits) { return std::set(bits.begin(), bits.end()); };
  for (int round = 0; round < 300; ++round) {
    CpuSet a;
    CpuSet b;
    std::set<unsigned> in_a;
    std::set<unsigned> in_b;
    fill(a, in_a);
    fill(b, in_b);
    std::set<unsigned> both;
    std::set<unsigned> only_a;
    std::set<unsigned> either = in_b;
    for (const unsigned member : in_a) {
      (in_b.contains(member) ? both : only_a).insert(member);
      either.insert(member);
    }
    EXPECT_EQ(a.size(), in_a.size());
    EXPECT_EQ(members(a & b), both);
    EXPECT_EQ(members(a - b), only_a);
    EXPECT_EQ(members(a | b), either);
    EXPECT_EQ(members(CpuSet(a) &= b), both);
    EXPECT_EQ(members(CpuSet(a) -= b), only_a);
    EXPECT_EQ(members(CpuSet(a) |= b), either);
    EXPECT_EQ(a.intersects(b), !both.empty());
    EXPECT_EQ(b.includes(a), only_a.empty());
    EXPECT_EQ(parse_cpu_list(to_cpu_list(a)), a);
    EXPECT_EQ(parse_cpu_mask(to_cpu_mask(a)), a);
  }
}

}  // namespace
}  // namespace corepin
