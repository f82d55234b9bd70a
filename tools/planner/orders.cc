#include "tools/planner/orders.h"

#include <algorithm>
#include <random>
#include <unordered_set>

#include "engine/base/error.h"

namespace corepin {
namespace {

// The last word on each name. Departures come first: they matter only to a starting state.
class Shuffler {
 public:
  Shuffler(const NodeStart& start, const Script& script, unsigned seed) : seed_(seed) {
    std::unordered_set<std::string_view> seen;
    for (const Arrival& arrival : Script(script.rbegin(), script.rend())) {
      const auto* event = std::get_if<const Event*>(&arrival);
      const bool departs = event != nullptr && (*event)->ends_pod();
      if (seen.insert(name_of(arrival)).second &&
          !(departs && start.snapshot.allocations.empty())) {
        (departs ? departures_ : arrivals_).push_back(arrival);
      }
    }
  }

  Script order(std::size_t index) const {
    Script script = departures_;
    const auto first = script.insert(script.end(), arrivals_.begin(), arrivals_.end());
    std::shuffle(first, script.end(), std::mt19937_64(std::uint64_t{seed_} << 32U | index));
    return script;
  }

 private:
  unsigned seed_;
  Script departures_;
  Script arrivals_;
};

// Plays the script as far as its first rejection. False if there is none.
bool fails(const NodeStart& start, const Script& script, StepReceiver receive) {
  NodePlanner planner(start, script);
  bool rejected = false;
  for (auto arrival = script.begin(); arrival != script.end() && !rejected; ++arrival) {
    planner.apply(*arrival, [&](const Step& step) {
      rejected = step.refusal != nullptr;
      receive(step);
    });
  }
  std::move(planner).finish();
  return rejected;
}

}  // namespace

OrderStudy study_orders(const NodeStart& start, const Script& script, unsigned orders,
                        unsigned seed, const Workers& workers) {
  if (orders == 0 || orders > kMaxOrders) {
    fail(ErrorKind::kLimit, "the number of orders must be from 1 to {}", kMaxOrders);
  }
  const Shuffler shuffler(start, script, seed);
  std::vector<char> failed(orders);
  workers.run(orders, [&](std::size_t index) {
    failed[index] = fails(start, shuffler.order(index), [](const Step&) {}) ? 1 : 0;
  });

  OrderStudy study{orders, static_cast<std::size_t>(std::ranges::count(failed, 1))};
  if (study.failed > 0) {
    const auto first = static_cast<std::size_t>(std::ranges::find(failed, 1) - failed.begin());
    fails(start, shuffler.order(first), [&](const Step& step) {
      if (step.placement != nullptr || step.refusal != nullptr) {
        study.failing_order.emplace_back(step.name);
      }
      if (step.refusal != nullptr) {
        study.rejection = rejection_of(start.policy, step);
      }
    });
  }
  return study;
}

}  // namespace corepin
