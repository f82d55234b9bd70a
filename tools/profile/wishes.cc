#include "tools/profile/wishes.h"

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace corepin::profile {
namespace {

// Below this many cores there is none to spare for a shared pool apart from the reserved one.
constexpr unsigned kFewestForStrict = 4;
// From this many cores on, a telco node's own services get two.
constexpr unsigned kFewestForTwoReserved = 16;

}  // namespace

CpuWish parse_cpu_wish(std::string_view text) {
  if (const auto count = parse_integer<unsigned>(trim(text))) {
    return *count;
  }
  return parse_cpu_list(text);
}

Wishes preset(std::string_view name, const Topology& topology) {
  if (std::find(kPresets.begin(), kPresets.end(), name) == kPresets.end()) {
    invalid("there is no preset '{:.40}': choose general, dpdk or ran-du", name);
  }
  const unsigned boot_core =
      count_bits(topology.core_at(topology.slot_of(topology.online().first())));
  Wishes wishes{.reserved = boot_core};
  if (name == "general") {
    return wishes;
  }
  const unsigned cores = topology.core_count();
  const unsigned threads = topology.max_threads();
  const auto sockets = static_cast<unsigned>(topology.sockets().size());
  const unsigned reserved_cores =
      cores >= kFewestForTwoReserved ? std::clamp(sockets, 2U, cores / 8) : 1U;
  wishes.reserved = reserved_cores * boot_core;
  wishes.full_pcpus_only = true;
  wishes.topology_policy = "single-numa-node";
  wishes.strict_reservation = cores >= kFewestForStrict;
  if (!wishes.strict_reservation) {
    wishes.notes.push_back(fmt::format(
        "With fewer than {} cores, {} leaves out strict-cpu-reservation: shared pods run on the "
        "reserved core.",
        kFewestForStrict, name));
  }
  if (name == "dpdk") {
    wishes.quiet = QuietCpus::kWorkload;
  } else {
    wishes.isolated = std::max((cores - reserved_cores) / 2, 1U) * topology.min_threads();
    wishes.min_shared = wishes.strict_reservation ? threads : 0;
    wishes.platform_namespaces = "kube-system";
  }
  return wishes;
}

}  // namespace corepin::profile
