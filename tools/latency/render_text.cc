#include <fmt/core.h>

#include "tools/latency/render.h"
#include "tools/latency/wording.h"
#include "tools/output/terminal.h"

namespace corepin::latency {
namespace {

using cli::Colour;
using cli::paint;

std::string table_of(const std::vector<Row>& rows) {
  cli::Table table(rows.front());
  for (auto row = rows.begin() + 1; row != rows.end(); ++row) {
    table.add({row->begin(), row->end()});
  }
  return table.render();
}

}  // namespace

std::string render_text(const Results& results) {
  std::string text = fmt::format("{}\n\n{}", cli::printable(describe_host(results)),
                                 table_of(scenario_table(results)));
  for (const Test test : results.tests) {
    text += fmt::format("\n{}\n{}\n{}", paint(Colour::kBold, info_of(test).title),
                        paint(Colour::kDim, describe_method(results.settings, test)),
                        table_of(figure_table(results, test)));
  }
  const auto notes = notes_on(results);
  text += notes.empty() ? "" : "\n";
  for (const std::string& note : notes) {
    text += fmt::format("note: {}\n", cli::printable(note));
  }
  const auto breaches = breaches_in(results);
  if (const std::string sentence = verdict(results); !sentence.empty()) {
    const bool passed = breaches.empty() && !results.interrupted;
    text += fmt::format("\n{}\n", paint(passed ? Colour::kGreen : Colour::kRed, sentence));
  }
  for (const Breach& breach : breaches) {
    text += fmt::format("  {}\n", cli::printable(describe(breach)));
  }
  return text;
}

}  // namespace corepin::latency
