// Runs a oneTBB task arena on CPUs of its own, one for each of its slots.
//
//   c++ -std=c++20 tbb_arena.cc $(pkg-config --cflags --libs corepin tbb) && ./a.out [CPU_COUNT]
#include <corepin.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_scheduler_observer.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Bitmap = std::array<std::uint64_t, COREPIN_MAX_CPU_WORDS>;

cpu_set_t* as_cpu_set(Bitmap& bitmap) { return reinterpret_cast<cpu_set_t*>(bitmap.data()); }

// TBB's workers move between arenas, so each is pinned as it enters and set free as it leaves.
class Pinner : public tbb::task_scheduler_observer {
 public:
  Pinner(tbb::task_arena& arena, const std::vector<int>& cpus)
      : task_scheduler_observer(arena), cpus_(cpus) {
    observe(true);
  }
  ~Pinner() override { observe(false); }

  void on_scheduler_entry(bool /*is_worker*/) override {
    sched_getaffinity(0, sizeof before_, as_cpu_set(before_));
    Bitmap own{};
    CPU_SET_S(cpus_.at(tbb::this_task_arena::current_thread_index()), sizeof own, as_cpu_set(own));
    if (sched_setaffinity(0, sizeof own, as_cpu_set(own)) != 0) {
      std::perror("sched_setaffinity");
    }
  }

  void on_scheduler_exit(bool /*is_worker*/) override {
    sched_setaffinity(0, sizeof before_, as_cpu_set(before_));
  }

 private:
  static inline thread_local Bitmap before_;
  const std::vector<int>& cpus_;
};

std::vector<int> allocate(corepin_engine* engine, std::string_view name, std::uint32_t count) {
  Bitmap bitmap;
  const corepin_request request{.size = sizeof request, .count = count};
  corepin_grant grant{.size = sizeof grant, .cpus = {bitmap.data(), bitmap.size()}};
  corepin_error error{.size = sizeof error};
  if (corepin_allocate(engine, {name.data(), name.size()}, &request, &grant, &error) !=
      COREPIN_OK) {
    throw std::runtime_error(error.message);
  }
  std::vector<int> cpus;
  for (int cpu = 0; cpus.size() < grant.count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof bitmap, as_cpu_set(bitmap))) {
      cpus.push_back(cpu);
    }
  }
  return cpus;
}

}  // namespace

int main(int argc, char** argv) try {
  corepin_engine* opened = nullptr;
  corepin_error error{.size = sizeof error};
  if (corepin_open(nullptr, &opened, &error) != COREPIN_OK) {
    throw std::runtime_error(error.message);
  }
  const auto close = [](corepin_engine* engine) { corepin_close(engine, nullptr); };
  const std::unique_ptr<corepin_engine, decltype(close)> engine(opened, close);
  const std::vector<int> cpus = allocate(engine.get(), "arena", argc > 1 ? std::stoi(argv[1]) : 1);

  tbb::task_arena arena(static_cast<int>(cpus.size()));
  const Pinner pinner(arena, cpus);
  std::atomic<int> strays = 0;
  arena.execute([&] {
    tbb::parallel_for(0, 100'000, [&](int /*task*/) {
      if (!std::ranges::binary_search(cpus, sched_getcpu())) {
        ++strays;
      }
    });
  });
  std::printf("%d tasks ran outside the %zu CPUs granted\n", strays.load(), cpus.size());
  return strays == 0 ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
