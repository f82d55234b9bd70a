#include "engine/placement/balance.h"

#include <cmath>
#include <limits>

#include "engine/base/deposit.h"
#include "engine/placement/ranking.h"
#include "engine/topology/topology.h"

namespace corepin {
namespace {

constexpr unsigned kExactUpTo = 16;
constexpr int kExactBudget = 1 << 20;  // bounds worked out; never near it, even on 16 nodes
constexpr int kHeuristicBudget = 1 << 10;

// The standard deviation of the free counts afterwards, in thousandths. Lower is better.
using Score = std::int64_t;
constexpr Score kImpossible = std::numeric_limits<Score>::max();

// The total is fixed, so the score follows from how far the sum of squares falls: the gain.
constexpr std::int64_t gain_of(int free, int taken) {
  return std::int64_t{taken} * (2 * free - taken);
}

// Picking nodes that each give `base`, with `extra` more units to come from among them.
struct Level {
  int given;  // what every candidate has given already
  int base;
  unsigned extra;
  std::int64_t gain;  // made before this level
};

class Balancer {
 public:
  Balancer(std::span<const int> free, unsigned count, unsigned unit, unsigned width)
      : free_(free),
        unit_(static_cast<int>(unit)),
        width_(width),
        share_(static_cast<int>(count / width / unit * unit)),
        spare_units_((count - share_ * width) / unit),
        budget_(free.size() <= kExactUpTo ? kExactBudget : kHeuristicBudget) {
    order_largest_first(free.data(), static_cast<unsigned>(free.size()), largest_first_);
    double left = -static_cast<double>(count);
    for (const int cpus : free) {
      left += cpus;
      squares_ += static_cast<double>(cpus) * cpus;
    }
    const auto nodes = static_cast<double>(free.size());
    const double mean = std::floor(left / nodes * 1000 + 0.5) / 1000;
    squares_ += nodes * mean * mean - 2 * mean * left;
  }

  std::optional<Split> search() {
    const Word eligible = having(bits_below(static_cast<unsigned>(free_.size())), share_);
    if (count_bits(eligible) < width_) {
      return std::nullopt;
    }
    // The fullest nodes are nearly always as good as any; the search then only breaks ties.
    const Word fullest = largest(eligible, width_);
    const auto [spare, first_score] = guess_spare(fullest);
    if (first_score == kImpossible) {
      return std::nullopt;
    }
    best_ = {fullest, static_cast<unsigned>(share_), spare};
    limit_ = first_score;
    explore({0, share_, spare_units_, 0}, 0, eligible, width_,
            [this](Word nodes) { search_spare(nodes); });
    return best_;
  }

 private:
  Score score(std::int64_t gain) const {
    const double variance = (squares_ - static_cast<double>(gain)) / double(free_.size());
    return static_cast<Score>(std::floor(std::sqrt(std::max(variance, 0.0)) * 1000 + 0.5));
  }

  Word having(Word nodes, int cpus) const {
    for (const unsigned node : SetBits(nodes)) {
      nodes &= free_[node] < cpus ? ~bit(node) : ~Word{0};
    }
    return nodes;
  }

  Word largest(Word nodes, unsigned count) const {
    Word chosen = 0;
    for (const std::uint8_t* next = largest_first_; count > 0; ++next) {
      const Word node = nodes & bit(*next);
      chosen |= node;
      count -= node != 0 ? 1 : 0;
    }
    return chosen;
  }

  std::int64_t share_gain(Word nodes) const {
    std::int64_t gain = 0;
    for (const unsigned node : SetBits(nodes)) {
      gain += gain_of(free_[node], share_);
    }
    return gain;
  }

  // The score if every extra unit came from whichever node is fullest: none can be lower.
  Score ideal(const Level& level, Word nodes) const {
    // Two queues, both descending, stand in for a heap: untouched nodes and those drawn from.
    int fresh[kMaxNodes];
    int drawn[kMaxNodes];
    unsigned fresh_end = 0;
    std::int64_t gain = level.gain;
    for (const std::uint8_t* next = largest_first_; nodes != 0; ++next) {
      if ((nodes & bit(*next)) != 0) {
        nodes &= ~bit(*next);
        gain += gain_of(free_[*next] - level.given, level.base);
        fresh[fresh_end++] = free_[*next] - level.given - level.base;
      }
    }
    for (unsigned unit = 0, next_fresh = 0, next_drawn = 0; unit < level.extra; ++unit) {
      const int from_fresh = next_fresh < fresh_end ? fresh[next_fresh] : 0;
      const int from_drawn = next_drawn < unit ? drawn[next_drawn] : 0;
      const int fullest = std::max(from_fresh, from_drawn);
      if (fullest < unit_) {
        return kImpossible;
      }
      ++(from_fresh >= from_drawn ? next_fresh : next_drawn);
      gain += gain_of(fullest, unit_);
      drawn[unit] = fullest - unit_;
    }
    return score(gain);
  }

  // The score when `spare` give the remainder in turn.
  Score in_turn(std::int64_t gain, Word spare) const {
    unsigned units = spare_units_;
    for (int given = share_; units > 0; given += unit_) {
      spare = lowest_bits(having(spare, given + unit_), units);
      if (spare == 0) {
        return kImpossible;
      }
      for (const unsigned node : SetBits(spare)) {
        gain += gain_of(free_[node] - given, unit_);
        --units;
      }
    }
    return score(gain);
  }

  // The best of letting the one, two, three... fullest nodes give the remainder.
  std::pair<Word, Score> guess_spare(Word nodes) const {
    const std::int64_t gain = share_gain(nodes);
    const Word able = having(nodes, share_ + unit_);
    std::pair<Word, Score> best{0, in_turn(gain, 0)};
    for (unsigned size = 1; size <= std::min(spare_units_, count_bits(able)); ++size) {
      const Word spare = largest(able, size);
      const Score guess = in_turn(gain, spare);
      best = guess < best.second ? std::pair(spare, guess) : best;
    }
    return best;
  }

  // Calls `reach` in kubelet's order for each way to add `picks` of `candidates` that might score
  // within the limit.
  template <class Reach>
  void explore(const Level& level, Word chosen, Word candidates, unsigned picks, Reach reach) {
    if (picks == 0) {
      reach(chosen);
      return;
    }
    // A later node with the same count as one tried here leads to the same scores, so it is only
    // worth having further down.
    Word tried = 0;
    while (count_bits(candidates) >= picks && --budget_ > 0 &&
           ideal(level, chosen | largest(candidates, picks)) <= limit_) {
      const unsigned node = lowest_bit(candidates);
      candidates &= candidates - 1;
      if (having(tried, free_[node]) == having(tried, free_[node] + 1)) {
        tried |= bit(node);
        explore(level, chosen | bit(node), candidates, picks - 1, reach);
      }
    }
  }

  void search_spare(Word nodes) {
    const std::int64_t gain = share_gain(nodes);
    const auto offer = [&](Word spare) {
      const Score offered = in_turn(gain, spare);
      if (offered <= limit_) {
        best_ = {nodes, static_cast<unsigned>(share_), spare};
        limit_ = offered - 1;
      }
    };
    if (spare_units_ == 0) {
      offer(0);
      return;
    }
    limit_ = std::min(limit_, guess_spare(nodes).second);
    // Kubelet tries larger subsets first. Where one has more members than there are units, only
    // the leading ones give, so those come up in order of how early they end.
    const Word able = having(nodes, share_ + unit_);
    for (unsigned reach = spare_units_; reach <= count_bits(able); ++reach) {
      explore({share_, unit_, 0, gain}, 0, lowest_bits(able, reach), spare_units_, offer);
    }
    for (unsigned size = std::min(spare_units_ - 1, count_bits(able)); size > 0; --size) {
      explore({share_, unit_, spare_units_ - size, gain}, 0, able, size, offer);
    }
  }

  std::span<const int> free_;
  int unit_;
  unsigned width_;
  int share_;
  unsigned spare_units_;  // fewer than width_
  int budget_;
  double squares_ = 0;  // of the distances from the final mean, before anything is taken
  Score limit_ = 0;     // the worst score still worth finding
  Split best_;
  std::uint8_t largest_first_[kMaxNodes];
};

}  // namespace

std::optional<Split> find_even_split(std::span<const int> free, unsigned count, unsigned unit,
                                     unsigned width) {
  return Balancer(free, count, unit, width).search();
}

}  // namespace corepin
