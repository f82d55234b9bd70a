#include <fmt/format.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/cpuset/cpu_set.h"

namespace corepin {
namespace {

constexpr unsigned kGroupBits = 32;

void insert_cpu(CpuSet& cpus, std::uint64_t cpu) {
  if (cpu >= kCpuIdLimit) {
    fail(ErrorKind::kLimit, "CPU {} is past the highest CPU number, {}", cpu, kCpuIdLimit - 1);
  }
  cpus.insert(static_cast<unsigned>(cpu));
}

void insert_range(CpuSet& cpus, std::string_view range) {
  const auto ends = split(range, '-');
  const auto low = parse_integer<std::uint64_t>(ends.front());
  const auto high = parse_integer<std::uint64_t>(ends.back());
  if (ends.size() > 2 || !low || !high) {
    invalid("'{:.40}' is not a CPU number or a range such as 2-5", range);
  }
  if (*low > *high) {
    invalid("the range '{}' runs backwards", range);
  }
  insert_cpu(cpus, *high);
  const auto first = static_cast<unsigned>(*low);
  const auto end = static_cast<unsigned>(*high) + 1;
  for (unsigned base = first - first % kWordBits; base < end; base += kWordBits) {
    cpus.word(base / kWordBits) |=
        bits_below(end - base) & ~bits_below(std::max(first, base) - base);
  }
}

}  // namespace

CpuSet parse_cpu_list(std::string_view text) {
  CpuSet cpus;
  if (!trim(text).empty()) {
    for (const auto range : split(text, ',')) {
      insert_range(cpus, range);
    }
  }
  return cpus;
}

std::string to_cpu_list(const CpuSet& cpus) {
  std::string text;
  // An edge is a CPU that starts a run, or the first number after one.
  unsigned low = 0;
  Word carry = 0;
  for (unsigned index = 0; index <= cpus.width(); ++index) {
    const Word word = index < cpus.width() ? cpus.word(index) : 0;
    for (const unsigned offset : SetBits(word ^ (word << 1U | carry))) {
      const unsigned edge = index * kWordBits + offset;
      if ((word & bit(offset)) != 0) {
        text += text.empty() ? "" : ",";
        text += fmt::format_int(edge).c_str();
        low = edge;
      } else if (edge - 1 != low) {
        text += '-';
        text += fmt::format_int(edge - 1).c_str();
      }
    }
    carry = word >> (kWordBits - 1);
  }
  return text;
}

CpuSet parse_cpu_mask(std::string_view text) {
  CpuSet cpus;
  const auto groups = split(text, ',');
  std::uint64_t base = groups.size() * kGroupBits;
  for (const auto group : groups) {
    base -= kGroupBits;
    const auto value = parse_integer<std::uint32_t>(group, 16);
    if (!value) {
      invalid("'{:.40}' is not a group of up to 8 hexadecimal digits", group);
    }
    for (const unsigned index : SetBits(*value)) {
      insert_cpu(cpus, base + index);
    }
  }
  return cpus;
}

std::string to_cpu_mask(const CpuSet& cpus) {
  if (cpus.empty()) {
    return "0";
  }
  const auto group = [&](unsigned index) {
    return static_cast<std::uint32_t>(cpus.word(index / 2) >> (index % 2 * kGroupBits));
  };
  unsigned index = cpus.last() / kGroupBits;
  std::string text = fmt::format("{:x}", group(index));
  while (index-- > 0) {
    text += fmt::format(",{:08x}", group(index));
  }
  return text;
}

}  // namespace corepin
