// Mixed calls on more threads than cores, with threads freezing and checkpoints being written.
//
//   COREPIN_OPERATIONS=1000000000 COREPIN_SEED=7 build/tests/ledger/soak_test
#include <gtest/gtest.h>
#include <sys/prctl.h>

#include <thread>

#include "engine/checkpoint/store.h"
#include "tests/ledger/interrupter.h"
#include "tests/ledger/model.h"
#include "tests/support/machines.h"
#include "tests/support/scratch.h"
#include "tests/support/setting.h"

namespace corepin::testing {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kWorkers = 10;
constexpr unsigned kFrozenForGood = 2;  // of the workers
constexpr unsigned kMostFrozenBriefly = 3;
constexpr unsigned kOwnNames = 4;  // for each worker; the last few are everybody's
constexpr unsigned kCommonNames = 4;
constexpr unsigned kBatch = 256;
// As tight as they can be, so that a ledger that leaks entries soon answers BUSY.
constexpr Limits kLimits{.max_pods = 22,
                         .max_containers = kContainers,
                         .max_callers = kWorkers,
                         .prefault = Limits::Prefault::kAll};

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kSanitized = true;  // slow, and holds on to freed memory
#else
constexpr bool kSanitized = false;
#endif

// The heap, stacks and the ledger: not code, which is paged in whenever it first runs.
long resident_kib() {
  const std::string status = read_file("/proc/self/status");
  constexpr std::string_view kField = "RssAnon:";
  return std::stol(status.substr(status.find(kField) + kField.size()));
}

struct Soak {
  Allocator& allocator;
  const std::uint64_t operations;
  const std::uint64_t seed;
  std::atomic<std::uint64_t> done = 0;
  std::atomic<std::uint64_t> changes = 0;
  std::atomic<std::uint64_t> freezes = 0;
  std::atomic<unsigned> frozen = 0;
  std::atomic<bool> failed = false;
  // The CPUs that workers know to be theirs.
  std::atomic<Word> in_hand = 0;

  bool running() const { return done < operations && !failed; }

  // Only the others' progress thaws a thread, so one that stopped them would hang the test.
  void freeze_for(std::uint64_t calls) {
    ++freezes;
    for (const std::uint64_t start = done; done - start < calls && running();) {
      std::this_thread::sleep_for(calls < operations ? 1ms : 20ms);
    }
  }
};

class Worker {
 public:
  Worker(Soak& soak, unsigned index)
      : soak_(soak), index_(index), random_(soak.seed * kWorkers + index) {}

  void run() {
    Interrupter interrupter([this] { freeze(); });
    while (soak_.running()) {
      if (!interrupter.armed()) {
        interrupter.arm(std::chrono::nanoseconds(10'000 + random_() % 2'000'000));
      }
      std::uint64_t changes = 0;
      for (unsigned turn = 0; turn < kBatch && !soak_.failed; ++turn) {
        changes += step() ? 1 : 0;
      }
      soak_.changes += changes;
      soak_.done += kBatch;
    }
  }

 private:
  void freeze() {
    if (index_ < kFrozenForGood) {
      soak_.freeze_for(soak_.operations);
      return;
    }
    if (++soak_.frozen <= kMostFrozenBriefly) {
      soak_.freeze_for(std::uint64_t{8} * kBatch);
    }
    --soak_.frozen;
  }

  // Returns whether the call changed anything.
  bool step() {
    const unsigned pick = random_() % (kOwnNames + 1);
    const bool own = pick < kOwnNames;
    const Call call = random_call(
        random_, own ? index_ * kOwnNames + pick : kNames - 1 - random_() % kCommonNames);
    const bool may_free = call.verb == Verb::kRelease || call.verb == Verb::kReleaseContainer ||
                          call.verb == Verb::kResize;
    Word kept = model_.held_by(call.name);
    if (may_free && kept != 0) {
      soak_.in_hand &= ~std::exchange(kept, 0);
    }

    const Answer answer = perform(soak_.allocator, call);
    check(answer.status != Status::kBusy, "BUSY within max_callers", call);
    check(answer.version >= version_ + (answer.changed ? 1 : 0), "the version went back", call);
    version_ = answer.version;
    if (own && call.verb != Verb::kReadUsage) {
      check(model_.accepts(call, answer), "an answer that the model forbids", call);
    }
    if (const Word gained = model_.held_by(call.name) & ~kept; gained != 0) {
      check((soak_.in_hand.fetch_or(gained) & gained) == 0, "a CPU in two hands", call);
    }
    return answer.changed;
  }

  void check(bool sound, const char* otherwise, const Call& call) {
    if (!sound && !soak_.failed.exchange(true)) {
      ADD_FAILURE() << otherwise << ": verb " << static_cast<int>(call.verb) << " on name "
                    << call.name << ", after version " << version_;
    }
  }

  Soak& soak_;
  const unsigned index_;
  Random random_;
  Model model_;  // of its own names
  std::uint64_t version_ = 0;
};

struct Watch {
  std::uint64_t snapshots = 0;
  std::uint64_t checkpoints = 0;
  long warm_kib = 0;
  long most_kib = 0;
};

// Checks snapshots, waits for checkpoints and weighs the process until the workers are done.
Watch watch(Soak& soak, Store& store) {
  Watch seen;
  for (std::uint64_t durable = 0; soak.running(); std::this_thread::sleep_for(2ms)) {
    const Snapshot snapshot = soak.allocator.snapshot();
    if (const std::string flaw = flaw_in(soak.allocator.policy(), snapshot); !flaw.empty()) {
      ADD_FAILURE() << "version " << snapshot.version << ": " << flaw;
      soak.failed = true;
    }
    if (++seen.snapshots % 8 == 1) {
      store.wait_durable(snapshot.version);
      const long kib = resident_kib();
      seen.most_kib = std::max(seen.most_kib, kib);
      // Warm once every thread has run and the writer has written.
      if (seen.warm_kib == 0 || soak.done < soak.operations / 10) {
        seen.warm_kib = seen.most_kib;
      }
    }
    const std::uint64_t now = store.durable_version();
    seen.checkpoints += std::exchange(durable, now) != now ? 1 : 0;
  }
  return seen;
}

TEST(SoakTest, KeepsEveryInvariantInFlatMemory) {
  // A huge page under a stack or the heap would look like growth.
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  const Policy policy(make_machine({.sockets = 2, .nodes = 2, .cores = 32}), static_config("0"));
  const Scratch scratch(Scratch::kInMemory);
  const StoreOptions options{.directory = scratch.path(), .timeout = 10min};
  Store store(policy, kLimits, options);
  const std::uint64_t first_version = store.allocator().version();
  Soak soak{store.allocator(), setting("COREPIN_OPERATIONS", kSanitized ? 200'000 : 3'000'000),
            setting("COREPIN_SEED", 1)};
  std::vector<std::jthread> workers;
  workers.reserve(kWorkers);
  for (unsigned index = 0; index < kWorkers; ++index) {
    workers.emplace_back([&soak, index] { Worker(soak, index).run(); });
  }
  const Watch seen = watch(soak, store);
  workers.clear();
  std::cout << soak.done << " calls, " << soak.changes << " changes, " << soak.freezes
            << " freezes, " << seen.snapshots << " snapshots, " << seen.checkpoints
            << " checkpoints; " << seen.warm_kib << " KiB when warm, " << seen.most_kib
            << " at most\n";
  EXPECT_GT(soak.freezes, 0U);
  EXPECT_TRUE(kSanitized || seen.most_kib - seen.warm_kib < 2048);

  const Snapshot last = store.allocator().snapshot();
  EXPECT_EQ(last.version, first_version + soak.changes);
  EXPECT_EQ(flaw_in(policy, last), "");
  store.close();
  Store reopened(policy, kLimits, options);
  EXPECT_TRUE(reopened.allocator().snapshot().allocations == last.allocations);
  for (const Allocation& allocation : last.allocations) {
    EXPECT_TRUE(reopened.allocator().release(allocation.name).ok());
  }
  EXPECT_EQ(reopened.allocator().snapshot().shared, policy.topology().online());
}

}  // namespace
}  // namespace corepin::testing
