// What durability costs, through the C ABI: state_bench MODE STATE_DIR WORKLOAD ROUNDS PAIRS
//
// The modes that time pairs print the nanoseconds a pair of each round.
#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <iostream>
#include <optional>
#include <thread>

#include "bench/support/players.h"

namespace corepin::bench {
namespace {

struct Job {
  std::string directory;
  Workload workload;
  int rounds;
  int pairs;
};

// As long as a pod's UID.
std::string name_for(int number) {
  return std::string(28, 'n') + std::to_string(10'000'000 + number);
}

double nanoseconds_of(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

void print_rounds(const Job& job, const auto& pair) {
  for (int round = 0; round < job.rounds; ++round) {
    const double time = nanoseconds_of([&] {
      for (int index = 0; index < job.pairs; ++index) {
        pair();
      }
    });
    std::cout << time / job.pairs << '\n';
  }
}

void churn(const Job& job, std::uint32_t flags, const char* directory) {
  RequestPlayer player(job.workload, flags, directory);
  Replay replay(job.workload.steps, player);
  print_rounds(job, [&] { replay.pair(); });
}

// Twice a write and an fdatasync, over blocks that exist, of as many bytes as the engine writes.
void bare(const Job& job) {
  {
    RequestPlayer player(job.workload, COREPIN_NO_WAIT, job.directory.c_str());
    const Replay fill(job.workload.steps, player);
  }
  std::uint32_t length = 0;
  std::ifstream(job.directory + "/state.a").seekg(20).read(reinterpret_cast<char*>(&length), 4);
  std::string bytes(length, 'x');
  const int file = open((job.directory + "/bare").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  const auto write_and_sync = [&] {
    ++bytes.back();
    if (pwrite(file, bytes.data(), length, 0) != length || fdatasync(file) != 0) {
      throw std::system_error(errno, std::generic_category(), "the bare write");
    }
  };
  write_and_sync();
  print_rounds(job, [&] {
    write_and_sync();
    write_and_sync();
  });
  close(file);
}

// Each caller takes two CPUs and gives them back, waiting for the disk both times.
void callers(const Job& job, int count) {
  const RequestPlayer player(job.workload, 0, job.directory.c_str());
  std::atomic<int> serial = 0;
  const auto call = [&](int last) {
    const corepin_request request{.size = sizeof(request), .count = 2};
    for (int number = serial++; number < last; number = serial++) {
      const std::string name = name_for(number);
      const corepin_text text{name.data(), name.size()};
      if (corepin_allocate(player.engine(), text, &request, nullptr, nullptr) != COREPIN_OK ||
          corepin_release(player.engine(), text, 0, 0, nullptr, nullptr) != COREPIN_OK) {
        throw std::runtime_error("a durable call failed");
      }
    }
  };
  for (int round = 0; round < job.rounds; ++round) {
    const int last = serial + job.pairs;
    const double time = nanoseconds_of([&] {
      std::vector<std::jthread> threads(count);
      for (std::jthread& thread : threads) {
        thread = std::jthread(call, last);
      }
    });
    std::cout << time / job.pairs << '\n';
  }
}

double resident_bytes(std::string_view field) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != field) {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

void store_pods(const Job& job) {
  PodPlayer player(job.workload, COREPIN_NO_WAIT, job.directory.c_str());
  for (int pod = 0; pod < job.pairs; ++pod) {
    player.allocate(name_for(pod), 1);
  }
}

// The nanoseconds of this process's first opening, and its peak of newly resident bytes.
void reopen(const Job& job) {
  std::optional<PodPlayer> player;
  const double before = resident_bytes("VmRSS:");
  const double time =
      nanoseconds_of([&] { player.emplace(job.workload, 0, job.directory.c_str()); });
  std::cout << time << ' ' << resident_bytes("VmHWM:") - before << '\n';
}

// The share of one CPU that an engine uses in a second with no calls.
void idle(const Job& job) {
  const RequestPlayer player(job.workload, 0, job.directory.c_str());
  for (int round = 0; round < job.rounds; ++round) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::seconds(1));
    std::cout << static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC << '\n';
  }
}

void run(std::string_view mode, const Job& job) {
  if (mode == "memory") {
    churn(job, 0, nullptr);
  } else if (mode == "no-wait" || mode == "durable") {
    churn(job, mode == "durable" ? 0 : COREPIN_NO_WAIT, job.directory.c_str());
  } else if (mode == "bare") {
    bare(job);
  } else if (mode == "callers-1" || mode == "callers-16") {
    callers(job, mode == "callers-1" ? 1 : 16);
  } else if (mode == "store") {
    store_pods(job);
  } else if (mode == "open") {
    reopen(job);
  } else if (mode == "idle") {
    idle(job);
  } else {
    throw std::runtime_error("there is no such mode");
  }
}

}  // namespace
}  // namespace corepin::bench

int main(int argc, char** argv) try {
  if (argc != 6) {
    std::cerr << "Usage: " << argv[0] << " MODE STATE_DIR WORKLOAD ROUNDS PAIRS\n";
    return 2;
  }

  corepin::bench::run(argv[1], {argv[2], corepin::bench::Workload(argv[3]), std::stoi(argv[4]),
                                std::stoi(argv[5])});
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
