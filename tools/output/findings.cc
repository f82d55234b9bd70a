#include "tools/output/findings.h"

#include <fmt/core.h>

namespace corepin::cli {

std::string finding_text(const Finding& finding) {
  return fmt::format("{}: {}{}{}: {}", finding.kind, finding.subject,
                     finding.container.empty() ? "" : ", container ", finding.container,
                     finding.message);
}

void write_findings(JsonWriter& json, const Report& report) {
  json.key("findings").begin_array();
  for (const Finding& finding : report) {
    json.begin_object().field("kind", finding.kind).field("subject", finding.subject);
    json.field("container", finding.container).field("before", finding.before);
    json.field("after", finding.after).field("message", finding.message).end_object();
  }
  json.end_array();
}

}  // namespace corepin::cli
