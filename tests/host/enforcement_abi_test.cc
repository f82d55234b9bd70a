#include <corepin.h>

#include "tests/host/fake_node.h"

namespace corepin::testing {
namespace {

using ::testing::HasSubstr;

class EnforceAbi : public FakeNode {
 protected:
  EnforceAbi() {
    const std::string machine = "core:8 pu:1";
    const corepin_options options{.size = sizeof options,
                                  .topology_text = {machine.data(), machine.size()}};
    EXPECT_EQ(corepin_open(&options, &engine, &error), COREPIN_OK);
    const std::uint64_t cpus = 0x30;
    const corepin_request request{.size = sizeof request, .exact = {&cpus, 1}};
    EXPECT_EQ(corepin_allocate(engine, {"du", 2}, &request, nullptr, &error), COREPIN_OK);
  }
  ~EnforceAbi() override {
    corepin_report_free(report);
    corepin_close(engine, nullptr);
  }

  corepin_status enforce(std::uint32_t flags = 0) {
    const corepin_enforcement enforcement{sizeof enforcement, flags,        targets.data(), 2,
                                          sizeof targets[0],  irqs.c_str(), undo.c_str()};
    corepin_report_free(report);
    return corepin_enforce(engine, &enforcement, &report, &error);
  }

  const Path du = cgroup("du");
  const Path shared = cgroup("shared");
  const Path undo = root / "undo";
  std::array<corepin_target, 2> targets{{{du.c_str(), {"du", 2}}, {shared.c_str()}}};
  corepin_engine* engine = nullptr;
  corepin_report* report = nullptr;
  corepin_error error{.size = sizeof error};
};

TEST_F(EnforceAbi, FlagsAndUndo) {
  ASSERT_EQ(enforce(COREPIN_DRY_RUN), COREPIN_OK);
  EXPECT_EQ(corepin_report_get(report, 0)->after.words[0], 0xcf);
  EXPECT_EQ(get(shared / "cpuset.cpus"), "0-7");
  ASSERT_EQ(enforce(COREPIN_ENFORCE_PARTITIONS | COREPIN_ENFORCE_IRQS_UNPINNED), COREPIN_OK);
  EXPECT_EQ(get(du / "cpuset.cpus"), "4-5");
  EXPECT_EQ(get(du / "cpuset.cpus.partition"), "isolated");
  EXPECT_EQ(get(irqs / "default_smp_affinity"), "cf");
  ASSERT_EQ(corepin_undo_enforcement(undo.c_str(), 0, nullptr, &error), COREPIN_OK);
  EXPECT_EQ(get(du / "cpuset.cpus"), "0-7");
}

TEST_F(EnforceAbi, AFailureComesWithTheReport) {
  std::filesystem::remove_all(du);
  EXPECT_EQ(enforce(), COREPIN_IO);
  EXPECT_THAT(error.message, HasSubstr(du.native()));
  EXPECT_NE(corepin_report_get(report, 1), nullptr);
  EXPECT_EQ(get(shared / "cpuset.cpus"), "0-3,6-7");
}

TEST_F(EnforceAbi, BadArgumentsChangeNothing) {
  EXPECT_EQ(enforce(COREPIN_RENEW), COREPIN_UNSUPPORTED);
  targets[1].pool = COREPIN_POOL_EXCLUSIVE;
  EXPECT_EQ(enforce(), COREPIN_INVALID);
  targets[1] = {};
  EXPECT_EQ(enforce(), COREPIN_INVALID);
  EXPECT_EQ(report, nullptr);
  EXPECT_EQ(corepin_enforce(engine, nullptr, nullptr, nullptr), COREPIN_INVALID);
  EXPECT_EQ(corepin_undo_enforcement(nullptr, 0, nullptr, nullptr), COREPIN_INVALID);
  EXPECT_EQ(get(du / "cpuset.cpus"), "0-7");
}

}  // namespace
}  // namespace corepin::testing
