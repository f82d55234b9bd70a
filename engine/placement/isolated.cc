#include "engine/placement/isolated.h"

#include "engine/placement/core_sums.h"
#include "engine/placement/taker.h"

namespace corepin {

unsigned place_isolated(const Topology& topology, unsigned count, SlotSet& free, SlotSet& taken) {
  const SlotSet whole = topology.whole_cores(free) - cores_of_size(topology, free, 1);
  const CpuSet singles = topology.to_cpus(free - whole);
  Taker taker{topology, free, taken, count};

  auto single = singles.begin();
  const auto take_singles = [&](unsigned leaving) {
    for (; taker.need > leaving && single != singles.end(); ++single) {
      const unsigned slot = topology.slot_of(*single);
      taker.take(slot / kWordBits, bit(slot % kWordBits));
    }
  };

  take_singles(topology.round_down_to_cores(count));
  for (const unsigned cpu : topology.to_cpus(whole)) {
    const unsigned slot = topology.slot_of(cpu);
    const Word core = topology.core_at(slot) & free.word(slot / kWordBits);
    if (taker.take(slot / kWordBits, lowest_bits(core, taker.need))) {
      break;
    }
  }
  take_singles(0);
  return taker.need;
}

}  // namespace corepin
