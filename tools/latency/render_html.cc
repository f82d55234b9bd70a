#include <fmt/core.h>

#include "tools/latency/plot.h"
#include "tools/latency/render.h"
#include "tools/latency/wording.h"
#include "tools/output/html.h"

namespace corepin::latency {
namespace {

using cli::escape_html;

// The colours are from Okabe and Ito's set, which colour-blind readers can tell apart.
constexpr std::size_t kColours = 6;
constexpr std::string_view kStyle = R"css(
p { margin: .25rem 0 1rem; color: var(--faint); }
.verdict { margin: 1rem 0; padding: .5rem 1rem; border-left: 4px solid var(--good); }
.verdict.bad { border-color: var(--bad); }
.verdict ul { margin: .25rem 0 0; }
table { width: 100%; font-variant-numeric: tabular-nums; }
th, td { padding: .35rem .55rem; text-align: right; }
tr > :first-child { min-width: 9rem; padding-left: 0; text-align: left; white-space: normal; }
.plots { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(22rem, 100%), 1fr));
  gap: 1rem 2rem; margin-top: 1.25rem; }
figure { margin: 0; }
figcaption, .legend { color: var(--faint); font-size: 13px; }
.legend span { margin-right: 1.25rem; }
svg { overflow: visible; }
svg text { fill: var(--faint); font-size: 11px; }
.grid { stroke: var(--line); }
polyline { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round; }
polyline.bars { fill: currentColor; fill-opacity: .13; stroke-width: 1.25; }
polyline.limit { stroke-width: 1.25; stroke-dasharray: 5 4; }
i { display: inline-block; width: 1.1rem; margin: 0 .45rem .25em 0; border-top: 3px solid; }
i.limit { border-top: 2px dashed; }
.limit { color: var(--bad); } .baseline { color: #8c959f; }
.s0 { color: #0a7fc2; } .s1 { color: #e69f00; } .s2 { color: #009e73; }
.s3 { color: #cc79a7; } .s4 { color: #56b4e9; } .s5 { color: #d55e00; }
)css";

std::string style_of(const Results& results, std::size_t index) {
  return results.scenarios[index].scenario.pinned() ? fmt::format("s{}", index % kColours)
                                                    : "baseline";
}

std::string swatch(std::string_view style) { return fmt::format(R"(<i class="{}"></i>)", style); }

std::string table_of(const std::vector<Row>& rows) {
  std::string html = R"(<div class="scroll"><table>)";
  for (const Row& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) {
      html += fmt::format("<{0}>{1}</{0}>", &row == rows.data() ? "th" : "td", escape_html(cell));
    }
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

std::string list_of(const std::vector<std::string>& items) {
  std::string html;
  for (const std::string& item : items) {
    html += fmt::format("<li>{}</li>\n", escape_html(item));
  }
  return items.empty() ? "" : "<ul>" + html + "</ul>\n";
}

std::string verdict_box(const Results& results) {
  const std::string sentence = verdict(results);
  if (sentence.empty()) {
    return "";
  }
  std::vector<std::string> breaches;
  for (const Breach& breach : breaches_in(results)) {
    breaches.push_back(describe(breach));
  }
  return fmt::format("<div class=\"verdict{}\"><strong>{}</strong>{}</div>\n",
                     breaches.empty() && !results.interrupted ? "" : " bad", sentence,
                     list_of(breaches));
}

std::string plots_of(const Results& results, Test test) {
  std::vector<Series> series;
  std::string legend;
  for (std::size_t index = 0; index < results.scenarios.size(); ++index) {
    const ScenarioResult& result = results.scenarios[index];
    const Trial* trial = result.find(test);
    if (trial != nullptr && trial->samples.latency.samples() != 0) {
      // Drawn in reverse, which puts the first profile on top and the baseline beneath.
      series.insert(series.begin(), {&trial->samples.latency, style_of(results, index)});
      legend += fmt::format("<span>{}{}</span> ", swatch(series.front().style),
                            escape_html(result.scenario.name));
    }
  }
  if (series.empty()) {
    return "";
  }
  std::vector<Threshold> thresholds = results.thresholds;
  std::erase_if(thresholds, [&](const Threshold& threshold) { return !threshold.covers(test); });
  if (!thresholds.empty()) {
    legend += fmt::format("<span>{}threshold</span>", swatch("limit"));
  }
  return fmt::format(R"(<div class="plots">
<figure><figcaption>Latency by percentile</figcaption>{}</figure>
<figure><figcaption>Samples by latency</figcaption>{}</figure>
</div><div class="legend">{}</div>
)",
                     tail_plot(series, thresholds), distribution_plot(series), legend);
}

}  // namespace

std::string render_html(const Results& results) {
  std::string html = fmt::format("<p>{}</p>\n{}{}", escape_html(describe_host(results)),
                                 verdict_box(results), table_of(scenario_table(results)));
  for (const Test test : results.tests) {
    html += fmt::format("<h2>{}</h2>\n<p>{}</p>\n{}{}", info_of(test).title,
                        describe_method(results.settings, test),
                        table_of(figure_table(results, test)), plots_of(results, test));
  }
  if (const auto notes = notes_on(results); !notes.empty()) {
    html += "<h2>Notes</h2>\n" + list_of(notes);
  }
  return cli::html_page("corepin latency", kStyle, html);
}

}  // namespace corepin::latency
