#include "tools/latency/results.h"

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "tools/latency/units.h"

namespace corepin::latency {
namespace {

Percentile parse_percentile(std::string_view name) {
  for (const Percentile& percentile : kPercentiles) {
    if (percentile.name == name) {
      return percentile;
    }
  }
  invalid("'{:.40}' is not p50, p90, p99, p99.9, p99.99, p99.999 or max", name);
}

}  // namespace

Test parse_test(std::string_view name) {
  for (const TestInfo& info : kTests) {
    if (info.name == name) {
      return info.test;
    }
  }
  invalid("'{:.40}' is not a test: choose timer, busy or calls", name);
}

std::uint64_t events_in(const Trial& trial) {
  return trial.test == Test::kBusy ? trial.samples.latency.samples_from(kMicrosecond)
                                   : trial.samples.missed;
}

Threshold parse_threshold(std::string_view text) {
  Threshold threshold;
  if (const auto colon = text.find(':'); colon != std::string_view::npos) {
    threshold.test = parse_test(trim(text.substr(0, colon)));
    text.remove_prefix(colon + 1);
  }
  if (const auto equals = text.find('='); equals != std::string_view::npos) {
    threshold.percentile = parse_percentile(trim(text.substr(0, equals)));
    text.remove_prefix(equals + 1);
  }
  threshold.limit = parse_time(text, kMicrosecond);
  return threshold;
}

const Trial* ScenarioResult::find(Test test) const {
  const auto found = std::find_if(trials.begin(), trials.end(),
                                  [&](const Trial& trial) { return trial.test == test; });
  return found == trials.end() ? nullptr : &*found;
}

std::vector<Breach> breaches_in(const Results& results) {
  std::vector<Breach> breaches;
  for (const auto& [scenario, trials] : results.scenarios) {
    for (const Trial& trial : trials) {
      for (const Threshold& threshold : results.thresholds) {
        if (scenario.pinned() && threshold.broken_by(trial)) {
          breaches.push_back({&scenario, &trial, threshold});
        }
      }
    }
  }
  return breaches;
}

}  // namespace corepin::latency
