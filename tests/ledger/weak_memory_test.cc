// The real commit and cut code under Relacy, which lets a load return any value that the C++
// memory model allows. It must pass as written, and fail with any one ordering taken away.
//
// Relacy replaces operator new, so this is a program of its own. Its schedules are seeded: a run
// is the same every time. An argument sets how many the unweakened code gets.
#include "tests/ledger/small_ledger.h"

// After the ledger, which its macros would rewrite.
#include <relacy/relacy.hpp>
#undef memory_order_relaxed
#undef memory_order_consume
#undef memory_order_acquire
#undef memory_order_release
#undef memory_order_acq_rel
#undef memory_order_seq_cst

namespace corepin::testing {
namespace {

constexpr unsigned kCallers = 3;
constexpr unsigned kCutter = kCallers;

enum class Operation : std::uint8_t { kLoad, kStore, kSwap, kCallFence, kCutFence };

// Every `operation` that asks for `order` is made relaxed.
struct Weakening {
  const char* what;
  Operation operation;
  std::memory_order order;
};

constexpr Weakening kWeakenings[] = {
    {"the load of the root", Operation::kLoad, std::memory_order_seq_cst},
    {"the CAS of the root", Operation::kSwap, std::memory_order_seq_cst},
    {"the fence before a rewrite", Operation::kCallFence, std::memory_order_release},
    {"the fence that confirms a view", Operation::kCallFence, std::memory_order_acquire},
    {"the fence that confirms a cut", Operation::kCutFence, std::memory_order_acquire},
    {"the store that retires an entry", Operation::kStore, std::memory_order_release},
    {"the CAS that claims an entry", Operation::kSwap, std::memory_order_acquire},
};

const Weakening* weakening = nullptr;
const char* flaw = nullptr;
bool racing = false;

rl::memory_order order_for(Operation operation, std::memory_order order) {
  if (weakening != nullptr && weakening->operation == operation && weakening->order == order) {
    return rl::mo_relaxed;
  }
  switch (order) {
    case std::memory_order_relaxed:
      return rl::mo_relaxed;
    case std::memory_order_consume:
    case std::memory_order_acquire:
      return rl::mo_acquire;
    case std::memory_order_release:
      return rl::mo_release;
    case std::memory_order_acq_rel:
      return rl::mo_acq_rel;
    default:
      return rl::mo_seq_cst;
  }
}

// Left alone, Relacy keeps threads in step, and nobody is ever a whole commit behind.
void perhaps_stall(unsigned one_in) {
  if (racing && rl::rand(one_in) == 0) {
    for (unsigned steps = rl::rand(128); steps > 0; --steps) {
      rl::ctx().sched();
    }
  }
}

struct Weak {
  template <class T>
  class Atomic {
   public:
    T load(std::memory_order order) const {
      const T value = cell_.load(order_for(Operation::kLoad, order), RL_INFO);
      perhaps_stall(order == std::memory_order_relaxed ? 32 : 2);
      return value;
    }
    void store(T value, std::memory_order order) {
      cell_.store(value, order_for(Operation::kStore, order), RL_INFO);
      perhaps_stall(64);
    }
    bool compare_exchange_strong(T& expected, T desired, std::memory_order order) {
      return cell_.compare_exchange_strong(expected, desired, order_for(Operation::kSwap, order),
                                           RL_INFO);
    }

   private:
    rl::atomic<T> cell_{0};
  };

  template <class T>
  using Array = HeapArray<Atomic<T>>;

  static void fence(std::memory_order order) {
    const bool cutting = rl::thread_index() == kCutter;
    const auto given = order_for(cutting ? Operation::kCutFence : Operation::kCallFence, order);
    if (given != rl::mo_relaxed) {
      rl::atomic_thread_fence(given, RL_INFO);
    }
  }
  static unsigned thread_hash() { return 0; }
  static void pause() {}
  static unsigned pauses_per_microsecond() { return 1; }
};

struct Race : rl::test_suite<Race, kCallers + 1> {
  using Small = SmallLedger<Weak>;

  void before() {
    racing = false;
    ledger = std::make_unique<Small>(kCallers, 1 + rl::rand(Small::kNames));
    for (unsigned name = rl::rand(Small::kNames); name < Small::kNames; ++name) {
      ledger->put(name);
    }
    racing = true;
  }

  void thread(unsigned index) const {
    for (unsigned turn = 0; turn < 3; ++turn) {
      const unsigned name = rl::rand(Small::kNames);
      const unsigned verb = rl::rand(8);
      if (index == kCutter) {
        ledger->cut();
      } else if (!(verb < 3   ? ledger->put(name)
                   : verb < 5 ? ledger->erase(name)
                              : ledger->look_up(name))) {
        fail("a call was turned away as busy or full");
      }
    }
  }

  void after() const {
    racing = false;
    if (const char* const found = ledger->flaw()) {
      fail(found);
    }
  }

  static void fail(const char* why) {
    flaw = why;
    rl::ctx().fail_test(why, rl::test_result_user_assert_failed, RL_INFO);
  }

  std::unique_ptr<Small> ledger;
};

rl::test_result_e explore(const Weakening* weakened, rl::iteration_t schedules) {
  weakening = weakened;
  flaw = nullptr;
  std::ostream silent(nullptr);
  rl::test_params params;
  params.iteration_count = schedules;
  params.execution_depth_limit = 1'000'000;
  params.output_stream = params.progress_stream = &silent;
  // Otherwise a failure is played again, to list its every step.
  params.output_history = true;
  rl::simulate<Race>(params);
  std::printf("%s%s: %s after %llu schedules\n", weakened != nullptr ? "without " : "",
              weakened != nullptr ? weakened->what : "as written",
              flaw != nullptr ? flaw : rl::test_result_str(params.test_result),
              static_cast<unsigned long long>(params.stop_iteration));
  return params.test_result;
}

}  // namespace
}  // namespace corepin::testing

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): ends the test, as it should
  using namespace corepin::testing;
  const rl::iteration_t schedules = argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 100'000;
  bool passed = explore(nullptr, schedules) == rl::test_result_success;
  // With no more schedules than the real code had, or its passing would say nothing.
  for (const Weakening& weakened : kWeakenings) {
    // A torn view that is committed may lead out of bounds before its flaw is found.
    const rl::test_result_e result = explore(&weakened, schedules);
    passed &= result == rl::test_result_user_assert_failed ||
              result == rl::test_result_access_to_freed_memory;
  }
  return passed ? 0 : 1;
}
