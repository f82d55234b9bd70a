// Stored state through the shared library.
#include <corepin.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include "tests/support/scratch.h"

namespace corepin::testing {
namespace {

using ::testing::HasSubstr;

corepin_text text(std::string_view view) { return {view.data(), view.size()}; }

class StateAbi : public ::testing::Test {
 protected:
  ~StateAbi() override { corepin_close(engine, nullptr); }

  std::string kinds() {
    std::string all;
    for (size_t index = 0; const auto* finding = corepin_report_get(report, index); ++index) {
      all.append(finding->kind.data, finding->kind.length) += ' ';
    }
    corepin_report_free(std::exchange(report, nullptr));
    return all;
  }
  corepin_status import(uint32_t flags) {
    const corepin_container_id id{text("0a1b2c"), text("pod-a"), text("app")};
    const corepin_import source{sizeof source, flags, file.c_str(), &id, 1};
    return corepin_import_kubelet(&options, &source, &report, &error);
  }

  Scratch scratch;
  const std::string directory = scratch.path() / "state";
  const std::string file = scratch.path() / "cpu_manager_state";
  const corepin_options options{
      .size = sizeof options,
      .topology_text = text("package:2 core:4 pu:2"),
      .config_text = text("{cpuManagerPolicy: static, reservedSystemCPUs: '0'}"),
      .state_dir = directory.c_str()};
  corepin_engine* engine = nullptr;
  corepin_report* report = nullptr;
  corepin_error error{.size = sizeof error};
};

TEST_F(StateAbi, ImportsShowsAndExports) {
  EXPECT_EQ(corepin_state_verify(directory.c_str(), nullptr, &error), COREPIN_NOT_FOUND);
  write_file(file, R"({"policyName":"static","defaultCpuSet":"0,2-8,10-15",)"
                   R"("entries":{"0a1b2c":"1,9"},"checksum":3148461215})");
  ASSERT_EQ(import(COREPIN_IMPORT_IF_NEWER), COREPIN_OK) << error.message;
  EXPECT_EQ(kinds(), "imported ");
  ASSERT_EQ(corepin_open(&options, &engine, &error), COREPIN_OK) << error.message;
  EXPECT_EQ(import(COREPIN_IMPORT_REPLACE), COREPIN_LOCKED);

  const corepin_request two{.size = sizeof two, .count = 2};
  ASSERT_EQ(corepin_allocate(engine, text("worker"), &two, nullptr, &error), COREPIN_OK);
  corepin_snapshot* stored = nullptr;
  ASSERT_EQ(corepin_state_snapshot(directory.c_str(), &stored, &error), COREPIN_OK);
  EXPECT_EQ(corepin_snapshot_get(stored, 0)->cpus.words[0], 0x202U);
  EXPECT_NE(corepin_snapshot_get(stored, 1), nullptr);
  corepin_snapshot_free(stored);

  ASSERT_EQ(corepin_export_kubelet(engine, file.c_str(), COREPIN_EXPORT_MARK, &report, &error),
            COREPIN_OK);
  EXPECT_EQ(kinds(), "");
  EXPECT_THAT(read_file(file), HasSubstr(R"("pod-a":{"app":"1,9"})"));
  EXPECT_EQ(corepin_close(std::exchange(engine, nullptr), &error), COREPIN_OK);
  EXPECT_EQ(import(COREPIN_IMPORT_IF_NEWER), COREPIN_OK);
  EXPECT_EQ(kinds(), "");

  write_file(directory + "/state.a", "wreck");
  EXPECT_EQ(corepin_state_verify(directory.c_str(), &report, &error), COREPIN_OK);
  EXPECT_EQ(kinds(), "damaged ");
  write_file(directory + "/state.b", "wreck");
  EXPECT_EQ(corepin_state_verify(directory.c_str(), &report, &error), COREPIN_DAMAGED);
  EXPECT_EQ(report, nullptr);
}

TEST_F(StateAbi, BadArgumentsAreNamed) {
  EXPECT_EQ(import(COREPIN_IMPORT_REPLACE | COREPIN_IMPORT_IF_NEWER), COREPIN_INVALID);
  EXPECT_EQ(import(COREPIN_RENEW), COREPIN_UNSUPPORTED);
  EXPECT_EQ(import(0), COREPIN_IO);
  EXPECT_THAT(error.message, HasSubstr(file));
  EXPECT_EQ(corepin_import_kubelet(&options, nullptr, nullptr, &error), COREPIN_INVALID);
  EXPECT_EQ(corepin_export_kubelet(nullptr, file.c_str(), 0, nullptr, &error), COREPIN_INVALID);
  EXPECT_EQ(corepin_state_verify("", nullptr, &error), COREPIN_INVALID);
  EXPECT_EQ(corepin_state_snapshot(directory.c_str(), nullptr, &error), COREPIN_INVALID);
}

TEST_F(StateAbi, AForkedChildGetsAnErrorAndHarmsNothingByClosing) {
  ASSERT_EQ(corepin_open(&options, &engine, &error), COREPIN_OK) << error.message;
  const corepin_request two{.size = sizeof two, .count = 2};
  const pid_t child = fork();
  if (child == 0) {
    const bool refused =
        corepin_allocate(engine, text("child"), &two, nullptr, nullptr) == COREPIN_FORKED &&
        corepin_export_kubelet(engine, file.c_str(), 0, nullptr, nullptr) == COREPIN_FORKED;
    _exit(refused && corepin_close(engine, nullptr) == COREPIN_OK ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(corepin_allocate(engine, text("parent"), &two, nullptr, &error), COREPIN_OK);
  corepin_engine* second = nullptr;
  EXPECT_EQ(corepin_open(&options, &second, &error), COREPIN_LOCKED);
}

}  // namespace
}  // namespace corepin::testing
