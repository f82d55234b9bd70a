// Real trials, with every allocation in the process counted. Sanitizers replace these functions
// too.
#include <gtest/gtest.h>

#include <thread>

#include "engine/host/affinity.h"
#include "tests/support/machines.h"
#include "tools/latency/trial.h"

namespace {

std::atomic<unsigned> allocations_by_other_threads = 0;
std::atomic<bool> counting = false;
thread_local bool is_test_thread = false;

void count() {
  if (counting && !is_test_thread) {
    ++allocations_by_other_threads;
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t items, std::size_t size);
void* __libc_realloc(void* memory, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) noexcept { return count(), __libc_malloc(size); }
void* calloc(std::size_t items, std::size_t size) noexcept {
  return count(), __libc_calloc(items, size);
}
void* realloc(void* memory, std::size_t size) noexcept {
  return count(), __libc_realloc(memory, size);
}
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return count(), __libc_memalign(alignment, size);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)

namespace corepin::latency {
namespace {

// By the threads that `work` starts.
template <class Work>
unsigned allocations_during(Work work) {
  is_test_thread = true;
  allocations_by_other_threads = 0;
  counting = true;
  work();
  counting = false;
  return allocations_by_other_threads;
}

TEST(Allocations, AreSeenByThisTest) {
  std::vector<int> plain;
  std::vector<CpuSet> aligned;
  EXPECT_GE(allocations_during([&] { std::thread([&] { plain.resize(1); }).join(); }), 1);
  EXPECT_GE(allocations_during([&] { std::thread([&] { aligned.resize(1); }).join(); }), 1);
}

TEST(Allocations, NoMeasuringOrNoisyThreadMakesAny) {
  const CpuSet one_cpu{permitted_cpus().first()};
  const Scenario scenario{
      .pool = Pool::kExclusive,
      .cpus = one_cpu,
      .threads = 1,
      .shared = one_cpu,
      .policy = std::make_shared<Policy>(testing::t8(), testing::static_config("0")),
      .request = {.count = 2}};
  const std::atomic<bool> stop = false;
  const auto no_progress = [](Nanoseconds) {};
  for (const auto test : {latency::Test::kTimer, latency::Test::kBusy, latency::Test::kCalls}) {
    Trial trial;
    EXPECT_EQ(allocations_during([&] {
                trial = run_trial(test, scenario, {.duration = 20 * kMillisecond, .priority = 0},
                                  stop, no_progress);
              }),
              0);
    EXPECT_GT(trial.samples.latency.samples(), 0);
  }
}

}  // namespace
}  // namespace corepin::latency
