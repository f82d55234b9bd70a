// Replays a workload folder that bench/frame/workloads.py wrote.
//
// A player is any object with allocate(std::string_view name, unsigned count) and
// release(std::string_view name). Both throw if they fail.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace corepin::bench {

struct Step {
  std::array<char, 36> letters;
  std::uint32_t count;  // 0: release

  std::string_view name() const { return {letters.data(), letters.size()}; }
};

struct Workload {
  // Throws std::runtime_error.
  explicit Workload(const std::string& folder);

  std::string topology_path;
  std::string config_path;
  std::vector<Step> steps;
};

template <class Player>
class Replay {
 public:
  // Fills the machine: plays the steps before the first release.
  Replay(std::span<const Step> steps, Player& player)
      : next_(steps.data()), end_(steps.data() + steps.size()), player_(player) {
    for (; next_ != end_ && next_->count != 0; ++next_) {
      player_.allocate(next_->name(), next_->count);
    }
  }

  // Plays one allocation and the releases before it: on average, one of each.
  void pair() {
    for (; next_ != end_ && next_->count == 0; ++next_) {
      player_.release(next_->name());
    }
    if (next_ == end_) {
      throw std::runtime_error("the trace has fewer pairs than were asked for");
    }
    player_.allocate(next_->name(), next_->count);
    ++next_;
  }

 private:
  const Step* next_;
  const Step* end_;
  Player& player_;
};

}  // namespace corepin::bench
