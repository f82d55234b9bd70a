// Sets of CPUs by the kernel's numbers, and their text forms.
#pragma once

#include <string>
#include <string_view>

#include "engine/cpuset/bit_set.h"

namespace corepin {

// CPU numbers are below this, the largest NR_CPUS that Linux can be built with.
inline constexpr unsigned kCpuIdLimit = 8192;

using CpuSet = BitSet<struct CpuIdTag, kCpuIdLimit / kWordBits>;

// "0-3,8". Spaces around items are allowed; blank text is the empty set. Throws Error.
CpuSet parse_cpu_list(std::string_view text);
std::string to_cpu_list(const CpuSet& cpus);

// The kernel's hexadecimal form, in groups of 32 CPUs: "1,0000010f". Throws Error.
CpuSet parse_cpu_mask(std::string_view text);
std::string to_cpu_mask(const CpuSet& cpus);

}  // namespace corepin
