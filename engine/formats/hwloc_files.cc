#include "engine/formats/hwloc_files.h"

#include <hwloc.h>

#include <algorithm>
#include <string>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/formats/hwloc_topology.h"
#include "engine/formats/text_file.h"
#include "engine/topology/topology.h"

namespace corepin {
namespace {

constexpr auto kNowhere = std::string_view::npos;

bool is_digit(char character) { return character >= '0' && character <= '9'; }

// hwloc's own parser passes over the first attribute that is not name="value", and all after it.
bool has_attribute(std::string_view tag, std::string_view wanted) {
  tag.remove_prefix(std::string_view("<object").size());
  for (std::size_t end = 0;;) {
    const auto name = tag.find_first_not_of(" \t\r\n", end);
    const auto equals = tag.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", name);
    const auto close = equals != kNowhere && tag.substr(equals).starts_with("=\"")
                           ? tag.find_first_of("\">&", equals + 2)
                           : kNowhere;
    if (close == kNowhere || tag[close] != '"') {
      return false;
    }
    if (tag.substr(name, equals - name) == wanted) {
      return true;
    }
    end = close + 1;
  }
}

// hwloc crashes on a machine whose CPU sets leave it no CPU.
bool has_a_cpu(std::string_view tag) {
  constexpr std::string_view kSet = "cpuset=\"";
  const HwlocBitmap common = make_hwloc_bitmap();
  const HwlocBitmap set = make_hwloc_bitmap();
  hwloc_bitmap_fill(common.get());
  for (auto at = tag.find(kSet); at != kNowhere; at = tag.find(kSet, at)) {
    at += kSet.size();
    const std::string value(tag.substr(at, tag.find('"', at) - at));
    if (!value.starts_with("0x") || hwloc_bitmap_sscanf(set.get(), value.c_str()) != 0) {
      return false;
    }
    hwloc_bitmap_and(common.get(), common.get(), set.get());
  }
  return hwloc_bitmap_iszero(common.get()) == 0;
}

void screen_objects(std::string_view xml) {
  constexpr int kMaxDepth = 200;
  int depth = 0;
  for (auto at = xml.find('<'); at != kNowhere; at = xml.find('<', at + 1)) {
    const std::string_view tag = xml.substr(at, xml.find('<', at + 1) - at);
    const auto line = [&] { return std::ranges::count(xml.substr(0, at), '\n') + 1; };
    const auto has = [&](std::string_view text) { return tag.find(text) != kNowhere; };
    if (!has(">") && !tag.starts_with("<!--")) {
      invalid("line {}: the tag is cut short", line());
    }
    depth -= tag.starts_with("</object") ? 1 : 0;
    if (!tag.starts_with("<object")) {
      continue;
    }
    if (depth == 0 && !has_a_cpu(tag)) {
      invalid("line {}: the machine's CPU sets have no CPU in common", line());
    }
    depth += has("/>") ? 0 : 1;
    if (depth > kMaxDepth) {
      fail(ErrorKind::kLimit, "line {}: nested deeper than the limit of {} levels", line(),
           kMaxDepth);
    }
    for (const std::string set : {"cpuset", "nodeset"}) {
      if (has(set + "=") && !has_attribute(tag, "complete_" + set)) {
        invalid("line {}: the object has no complete_{}", line(), set);
      }
    }
  }
}

// Screens a description, and returns how many CPUs it asks for.
std::uint64_t screen_description(std::string_view description) {
  constexpr int kMaxMemoryLevels = 4;
  if (std::ranges::count(description, '[') > kMaxMemoryLevels) {
    fail(ErrorKind::kLimit, "has more than the limit of {} [numa] items", kMaxMemoryLevels);
  }
  std::uint64_t threads = 1;
  unsigned brackets = 0;
  bool in_indexes = false;
  for (std::size_t at = 0; at < description.size(); ++at) {
    const std::string_view rest = description.substr(at);
    const char before = at == 0 ? ' ' : description[at - 1];
    brackets += rest[0] == '(' || rest[0] == '[' ? 1 : 0;
    brackets -= (rest[0] == ')' || rest[0] == ']') && brackets > 0 ? 1 : 0;
    in_indexes = rest.starts_with("indexes=") || (in_indexes && rest[0] != ' ' && rest[0] != ')');
    const bool starts_level = brackets == 0 && (before <= ' ' || before == ')' || before == ']');
    if (starts_level && equal_ignoring_case(rest.substr(0, 3), "mem")) {
      invalid("a memory-side cache cannot be a level of a description");
    }
    const bool is_count = (brackets == 0 && before == ':') || (starts_level && is_digit(rest[0]));
    const bool is_index = in_indexes && (before == '=' || before == ',');
    if (!is_count && !is_index) {
      continue;
    }
    const std::string_view word = rest.substr(0, rest.find_first_of(" ,()[*"));
    const auto number = parse_integer<std::uint32_t>(word);
    if (is_index && rest[0] <= '9' && number.value_or(kCpuIdLimit) >= kCpuIdLimit) {
      fail(ErrorKind::kLimit, "the index '{:.40}' is not from 0 to {}", word, kCpuIdLimit - 1);
    }
    if (is_count && (!number || word.starts_with('0'))) {
      invalid("'{:.40}' is not a count, as in package:2 core:8 pu:2", word);
    }
    threads *= is_count ? *number : 1;
    if (threads > kMaxCpus) {
      fail(ErrorKind::kLimit, "describes more than the limit of {} CPUs", kMaxCpus);
    }
  }
  return threads;
}

}  // namespace

Machine read_hwloc_xml(std::string_view text) {
  screen_objects(text);
  // Without its libxml2 plugin, hwloc knows only one kind of line end.
  std::string xml(text);
  if (xml.find('\n') == kNowhere) {
    std::ranges::replace(xml, '\r', '\n');
  }
  std::erase(xml, '\r');
  const auto size = static_cast<int>(xml.size() + 1);
  HwlocTopology topology;
  std::optional<Machine> machine;
  if (hwloc_topology_set_xmlbuffer(topology.get(), xml.c_str(), size) == 0) {
    machine = topology.load();
  }
  if (!machine) {
    invalid("is not XML that hwloc {} can read; write it with `lstopo --of xml`", HWLOC_VERSION);
  }
  return *machine;
}

Machine read_hwloc_synthetic(std::string_view description) {
  const std::uint64_t threads = screen_description(description);
  HwlocTopology topology;
  std::optional<Machine> machine;
  if (hwloc_topology_set_synthetic(topology.get(), std::string(description).c_str()) == 0) {
    machine = topology.load();
  }
  if (!machine) {
    invalid(
        "'{:.80}' is not an hwloc synthetic description, which lists levels down to the "
        "threads, as in package:2 core:8 pu:2",
        description);
  }
  if (machine->cpus.size() != threads) {
    invalid("its indexes give {} numbers to {} CPUs", machine->cpus.size(), threads);
  }
  return *machine;
}

}  // namespace corepin
