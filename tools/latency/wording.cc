#include "tools/latency/wording.h"

#include <fmt/core.h>

#include "tools/latency/units.h"

namespace corepin::latency {
namespace {

Row figures_of(std::string name, const Histogram& histogram, const Trial& trial,
               std::string events) {
  Row row = {std::move(name), format_count(histogram.samples())};
  for (const Percentile& percentile : kPercentiles) {
    row.push_back(histogram.resolves(percentile) ? format_time(histogram.at(percentile)) : "-");
  }
  row.push_back(std::move(events));
  row.emplace_back(trial.realtime ? "yes" : "no");
  return row;
}

template <class Condition>
bool any_trial(const Results& results, Condition condition) {
  return std::any_of(results.scenarios.begin(), results.scenarios.end(), [&](const auto& result) {
    return std::any_of(result.trials.begin(), result.trials.end(), condition);
  });
}

}  // namespace

std::vector<Row> scenario_table(const Results& results) {
  std::vector<Row> rows = {{"profile", "pool", "CPUs", "threads", "noise CPUs", "noise threads"}};
  for (const auto& [scenario, trials] : results.scenarios) {
    rows.push_back({scenario.name, std::string(scenario.pinned() ? name_of(*scenario.pool) : "-"),
                    to_cpu_list(scenario.cpus), std::to_string(scenario.threads),
                    to_cpu_list(scenario.shared),
                    trials.empty() ? "-" : std::to_string(trials.front().noise_threads)});
  }
  return rows;
}

std::vector<Row> figure_table(const Results& results, Test test) {
  Row heading = {"profile", "samples"};
  for (const Percentile& percentile : kPercentiles) {
    heading.emplace_back(percentile.name);
  }
  heading.emplace_back(info_of(test).events);
  heading.emplace_back("real-time");
  std::vector<Row> rows = {heading};
  std::vector<Row> service_rows;
  for (const ScenarioResult& result : results.scenarios) {
    if (const Trial* trial = result.find(test)) {
      const std::string& name = result.scenario.name;
      rows.push_back(
          figures_of(name, trial->samples.latency, *trial, format_count(events_in(*trial))));
      if (test == Test::kCalls) {
        service_rows.push_back(
            figures_of(name + ", call alone", trial->samples.service, *trial, ""));
      }
    }
  }
  rows.insert(rows.end(), service_rows.begin(), service_rows.end());
  return rows;
}

std::string describe_host(const Results& results) {
  const HostInfo& host = results.host;
  return fmt::format("Linux {}, {} CPUs, {} isolated by the kernel. Each test runs for {}.",
                     host.kernel, host.online.size(),
                     host.kernel_isolated.empty() ? "none" : to_cpu_list(host.kernel_isolated),
                     format_setting(results.settings.duration));
}

std::string describe_method(const Settings& settings, Test test) {
  if (test == Test::kTimer) {
    return fmt::format("How late a thread wakes from a timer set for every {}.",
                       format_setting(settings.interval));
  }
  if (test == Test::kBusy) {
    return "The time between clock readings in a loop; 1 µs or more is an interruption.";
  }
  return fmt::format("Allocations and releases arriving {} times a second, timed from arrival.",
                     format_count(settings.rate));
}

std::string describe(const Breach& breach) {
  const auto& [scenario, trial, threshold] = breach;
  const Histogram& latency = trial->samples.latency;
  return fmt::format(
      "{}: {} {} is {}, against a threshold of {}", scenario->name, info_of(trial->test).name,
      threshold.percentile.name,
      latency.samples() == 0 ? "unknown" : format_time(latency.at(threshold.percentile)),
      format_setting(threshold.limit));
}

std::string verdict(const Results& results) {
  if (!breaches_in(results).empty()) {
    return "Failed: a threshold was exceeded.";
  }
  if (results.interrupted) {
    return "Interrupted: the figures cover part of the run.";
  }
  return results.thresholds.empty() ? "" : "Passed: every profile is within every threshold.";
}

std::vector<std::string> notes_on(const Results& results) {
  std::vector<std::string> notes;
  const auto note_if = [&](auto condition, std::string_view note) {
    if (any_trial(results, condition)) {
      notes.emplace_back(note);
    }
  };
  const Settings& settings = results.settings;
  note_if([&](const Trial& trial) { return settings.priority != 0 && !trial.realtime_asked; },
          "The baseline has one CPU, which the system needs, so it spins at normal priority.");
  note_if([](const Trial& trial) { return trial.realtime_asked && !trial.realtime; },
          "Real-time priority was refused; it needs CAP_SYS_NICE or a high enough `ulimit -r`.");
  note_if([](const Trial& trial) { return trial.test == Test::kTimer && !trial.realtime; },
          "Without real-time priority, wake-ups include the timer slack, 50 µs by default.");
  note_if(
      [&](const Trial& trial) {
        return results.host.realtime_throttled && trial.realtime && trial.test != Test::kTimer;
      },
      "kernel.sched_rt_runtime_us lets the kernel pause a spinning real-time thread each period.");
  note_if(
      [&](const Trial& trial) {
        return trial.test == Test::kTimer && !settings.allow_deep_idle && !trial.deep_idle_blocked;
      },
      "/dev/cpu_dma_latency could not be held, so wake-ups may include leaving a deep idle state.");
  note_if([](const Trial& trial) { return !trial.memory_locked; },
          "Memory could not be locked; that needs CAP_IPC_LOCK or a higher `ulimit -l`.");
  note_if(
      [](const Trial& trial) { return trial.test == Test::kCalls && trial.samples.missed != 0; },
      "Calls that were unserved at the end count with the time that they had waited.");
  note_if(
      [](const Trial& trial) {
        return !trial.samples.latency.resolves(kPercentiles[kPercentiles.size() - 2]);
      },
      "A dash marks a percentile that has too few samples; p99.999 needs 100,000.");
  for (const auto& [scenario, trials] : results.scenarios) {
    for (const std::string& note : scenario.notes) {
      notes.push_back(fmt::format("{}: {}", scenario.name, note));
    }
  }
  return notes;
}

}  // namespace corepin::latency
