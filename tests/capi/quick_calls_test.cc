// The usual calls have code of their own for each usual layout. A dry run never takes it.
#include <corepin.h>
#include <gtest/gtest.h>

#include <array>
#include <random>
#include <string>
#include <vector>

namespace {

corepin_text text(std::string_view view) { return {view.data(), view.size()}; }

struct Answer {
  corepin_status status = COREPIN_OK;
  std::array<std::uint64_t, 16> cpus{};
  std::uint32_t count = 0;
  bool operator==(const Answer&) const = default;
};

template <class Call>
Answer answer_of(Call call) {
  Answer answer;
  corepin_grant grant{.size = sizeof grant, .cpus = {answer.cpus.data(), answer.cpus.size()}};
  answer.status = call(&grant);
  answer.count = grant.count;
  return answer;
}

void churn(corepin_engine* engine) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same every time
  std::vector<std::string> names;
  unsigned refusals = 0;
  for (unsigned step = 0; step < 500; ++step) {
    const std::string name = std::string(random() % 300, 'n') + std::to_string(step);
    const auto count = static_cast<std::uint32_t>(1 + random() % (step % 4 == 0 ? 70 : 8));
    const auto allocate = [&](std::uint32_t flags) {
      const corepin_request request{.size = sizeof request, .flags = flags, .count = count};
      return answer_of([&](corepin_grant* grant) {
        return corepin_allocate(engine, text(name), &request, grant, nullptr);
      });
    };
    const Answer expected = allocate(COREPIN_DRY_RUN);
    ASSERT_EQ(allocate(0), expected) << step;
    if (expected.status == COREPIN_OK) {
      names.push_back(name);
      ASSERT_EQ(expected, answer_of([&](corepin_grant* grant) {
                  return corepin_find(engine, text(name), {}, grant, nullptr);
                }));
      continue;
    }
    ++refusals;
    if (!names.empty()) {
      std::swap(names[random() % names.size()], names.back());
      ASSERT_EQ(corepin_release(engine, text(names.back()), 0, 0, nullptr, nullptr), COREPIN_OK);
      ASSERT_EQ(corepin_release(engine, text(names.back()), 0, 0, nullptr, nullptr),
                COREPIN_NOT_FOUND);
      names.pop_back();
    }
  }
  EXPECT_GT(refusals, 10);
  EXPECT_LT(refusals, 450);
}

TEST(QuickCalls, AnswerAsTheFullOnesDo) {
  for (const char* machine :
       {"package:1 core:16 pu:2", "package:2 numa:1 core:32 pu:2", "package:3 numa:1 core:8 pu:4",
        "package:2 numa:1 core:48 pu:2", "package:2 numa:1 core:96 pu:2",
        "package:2 numa:4 core:24 pu:2", "package:2 numa:5 core:8 pu:1"}) {
    for (const char* option : {"placement: kubelet", "placement: best-fit",
                               "full-pcpus-only: 'true'", "min-shared-cpus: '9'"}) {
      SCOPED_TRACE(std::string(machine) + ", " + option);
      const std::string config =
          "kind: KubeletConfiguration\ncpuManagerPolicy: static\nreservedSystemCPUs: '0'\n"
          "cpuManagerPolicyOptions:\n  " +
          std::string(option);
      const corepin_options options{
          .size = sizeof options, .topology_text = text(machine), .config_text = text(config)};
      corepin_engine* engine = nullptr;
      corepin_error error{.size = sizeof error};
      ASSERT_EQ(corepin_open(&options, &engine, &error), COREPIN_OK) << error.message;
      churn(engine);
      EXPECT_EQ(corepin_close(engine, nullptr), COREPIN_OK);
    }
  }
}

}  // namespace
