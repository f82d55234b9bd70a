// Players that call the C ABI as a user would, taking the CPUs of every answer.
#pragma once

#include <corepin.h>

#include <array>
#include <span>

#include "bench/support/trace.h"

namespace corepin::bench {

// An engine, and what requests and pods have in common.
class EnginePlayer {
 public:
  // `flags` go with every call. Without `state_dir` the state is in memory.
  explicit EnginePlayer(const Workload& workload, std::uint32_t flags = 0,
                        const char* state_dir = nullptr, corepin_cpus subset = {})
      : flags_(flags) {
    const corepin_options options{.size = sizeof(options),
                                  .topology_path = workload.topology_path.c_str(),
                                  .config_path = workload.config_path.c_str(),
                                  .state_dir = state_dir,
                                  .subset = subset};
    check(corepin_open(&options, &engine_, &error_));
    corepin_info info{.size = sizeof(info)};
    check(corepin_get_info(engine_, &info, &error_));
    cpu_words_ = info.cpu_words;
  }
  // Another thread's player on the engine of `owner`.
  explicit EnginePlayer(const EnginePlayer* owner)
      : engine_(owner->engine_),
        flags_(owner->flags_),
        cpu_words_(owner->cpu_words_),
        borrowed_(true) {}
  EnginePlayer(const EnginePlayer&) = delete;
  EnginePlayer& operator=(const EnginePlayer&) = delete;
  ~EnginePlayer() { corepin_close(borrowed_ ? nullptr : engine_, nullptr); }

  void release(std::string_view name) {
    check(corepin_release(engine_, {name.data(), name.size()}, 0, flags_, nullptr, &error_));
  }

  corepin_engine* engine() const { return engine_; }
  // The CPUs of the last allocation.
  std::span<const std::uint64_t> cpus() const { return {cpus_.data(), cpu_words_}; }

 protected:
  void check(corepin_status status) const {
    if (status != COREPIN_OK) [[unlikely]] {
      throw std::runtime_error(error_.message);
    }
  }

  corepin_engine* engine_ = nullptr;
  std::uint32_t flags_;
  std::uint32_t cpu_words_ = 0;
  bool borrowed_ = false;
  std::array<std::uint64_t, COREPIN_MAX_CPU_WORDS> cpus_{};
  corepin_error error_{.size = sizeof(error_)};
};

// Each allocation is a named request.
class RequestPlayer : public EnginePlayer {
 public:
  using EnginePlayer::EnginePlayer;

  void allocate(std::string_view name, unsigned count) {
    const corepin_request request{.size = sizeof(request), .flags = flags_, .count = count};
    corepin_grant grant{.size = sizeof(grant), .cpus = {cpus_.data(), cpu_words_}};
    check(corepin_allocate(engine_, {name.data(), name.size()}, &request, &grant, &error_));
  }
};

// Each allocation is a Guaranteed pod with one container.
class PodPlayer : public EnginePlayer {
 public:
  using EnginePlayer::EnginePlayer;

  void allocate(std::string_view name, unsigned count) {
    constexpr std::int64_t kMemory = 1 << 30;
    const std::int64_t milli = std::int64_t{count} * 1000;
    container_.resources = {milli, milli, kMemory, kMemory};
    pod_.name = {name.data(), name.size()};
    check(corepin_admit(engine_, &pod_, flags_, &admission_, &error_));
  }

 private:
  corepin_container container_{.name = {"main", 4}};
  corepin_pod pod_{.size = sizeof(pod_),
                   .name_space = {"default", 7},
                   .containers = &container_,
                   .container_count = 1,
                   .container_size = sizeof(container_)};
  corepin_placement placement_{};
  corepin_admission admission_{.size = sizeof(admission_),
                               .placement_size = sizeof(placement_),
                               .placements = &placement_,
                               .placement_cpus = cpus_.data(),
                               .capacity = 1,
                               .cpu_words = cpu_words_};
};

}  // namespace corepin::bench
