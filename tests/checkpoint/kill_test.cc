// Kills an engine at random moments under concurrent load, again and again in one directory.
// COREPIN_KILLS sets how many times for each backend, and COREPIN_SEED the seed.
#include <sys/mman.h>

#include <csignal>
#include <random>

#include "tests/checkpoint/support.h"
#include "tests/support/setting.h"

namespace corepin::testing {
namespace {

constexpr unsigned kCallers = 4;
constexpr unsigned kNamesEach = 6;

// What each caller was told, in memory that outlives its process.
struct Journal {
  struct Entry {
    std::atomic<bool> unsure;  // changed, or about to be, with no acknowledgement yet
    std::atomic<Word> cpus;
    std::atomic<std::uint64_t> generation;
  };
  std::array<Entry, std::size_t{kCallers} * kNamesEach> entries;
  std::atomic<std::uint64_t> version;
  std::atomic<unsigned> acknowledgements;
};

// Long enough that the files must grow, and take more than one page.
std::string name_at(unsigned index) { return fmt::format("{:0300}", index); }

[[noreturn]] void call_forever(Store& store, Journal& journal, unsigned caller, unsigned seed) {
  std::minstd_rand random(seed);
  Allocator& allocator = store.allocator();
  while (true) {
    const unsigned index = caller * kNamesEach + static_cast<unsigned>(random() % kNamesEach);
    Journal::Entry& entry = journal.entries[index];
    entry.unsure = true;
    Grant grant;
    const unsigned count = 1 + random() % 4;
    const Outcome outcome = entry.cpus == 0 ? allocator.allocate(name_at(index), {count}, grant)
                            : random() % 3 == 0
                                ? allocator.release(name_at(index))
                                : allocator.resize(name_at(index), "", count, grant);
    if (outcome.ok()) {
      entry.cpus =
          grant.cpus.empty() ? 0 : allocator.policy().topology().to_cpus(grant.cpus).word(0);
      entry.generation = grant.generation;
    }
    if (random() % 4 != 0) {
      store.wait_durable(outcome.version);
      for (unsigned own = 0; own < kNamesEach; ++own) {
        journal.entries[caller * kNamesEach + own].unsure = false;
      }
      journal.version = std::max(journal.version.load(), outcome.version);
      ++journal.acknowledgements;
    }
  }
}

// Checks the state against the journal, then makes the journal sure of it for the next life.
void settle(const Snapshot& snapshot, Journal& journal) {
  ASSERT_GE(snapshot.version, journal.version);
  Word held = 0;
  for (unsigned index = 0; index < journal.entries.size(); ++index) {
    const auto found = std::ranges::find(snapshot.allocations, name_at(index), &Allocation::name);
    const bool present = found != snapshot.allocations.end();
    const Word cpus = present ? found->held().word(0) : 0;
    const std::uint64_t generation = present ? found->generation : 0;
    ASSERT_EQ(held & cpus, 0U) << "a CPU was given twice";
    held |= cpus;
    Journal::Entry& entry = journal.entries[index];
    if (!entry.unsure) {
      ASSERT_EQ(cpus, entry.cpus) << "name " << index;
      ASSERT_EQ(generation, entry.generation) << "name " << index;
    }
    entry.cpus = cpus;
    entry.generation = generation;
    entry.unsure = false;
  }
  ASSERT_EQ(snapshot.shared.word(0), ~held) << "a CPU belongs to nobody";
}

using KillTest = OnBothBackends;
COREPIN_ON_BOTH_BACKENDS(KillTest);

TEST_P(KillTest, NothingAcknowledgedIsLostAndNoCpuIsGivenTwice) {
  // Changing an option makes an opening keep the old state aside, so kills land in that too.
  const Machine machine = make_machine({.sockets = 2, .nodes = 2, .cores = 32});
  const std::array policies{Policy(machine, static_config("0")),
                            Policy(machine, static_config("0", {{"placement", "best-fit"}}))};
  void* shared =
      mmap(nullptr, sizeof(Journal), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  Journal& journal = *new (shared) Journal{};
  std::mt19937 random(setting("COREPIN_SEED", 1));

  for (std::uint64_t life = setting("COREPIN_KILLS", 25); life > 0; --life) {
    const unsigned seed = random();
    // One life in four is ended with no wait for its first call, so often while it is opening.
    const unsigned awaited = journal.acknowledgements + (seed % 4 == 0 ? 0 : 1 + random() % 20);
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child == 0) {
      Store store(policies[seed / 4 % 2], {}, options);
      for (unsigned caller = 0; caller < kCallers; ++caller) {
        std::thread([&, caller] { call_forever(store, journal, caller, seed + caller); }).detach();
      }
      while (getppid() == parent) {
        std::this_thread::sleep_for(std::chrono::seconds(1));
      }
      _exit(0);
    }
    const bool served = eventually([&] { return journal.acknowledgements >= awaited; });
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 4000));
    kill(child, SIGKILL);
    int status = 0;
    waitpid(child, &status, 0);
    ASSERT_TRUE(served && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) << status;

    if (const std::optional<LoadedState> state = find_state(directory)) {
      ASSERT_NO_FATAL_FAILURE(settle(state->snapshot, journal)) << life << " lives were left";
    } else {
      ASSERT_EQ(journal.acknowledgements, 0U);
    }
  }
  EXPECT_GT(journal.acknowledgements, 0U);
  munmap(shared, sizeof(Journal));
}

}  // namespace
}  // namespace corepin::testing
