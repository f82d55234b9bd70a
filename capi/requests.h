// What the quick calls share with the full ones, which they fall back on.
#pragma once

#include "capi/handles.h"

namespace corepin::capi {

corepin_status allocate_in_full(corepin_engine* engine, corepin_text name,
                                const corepin_request* request, corepin_grant* grant,
                                corepin_error* error);
corepin_status release_in_full(corepin_engine* engine, corepin_text name, std::uint64_t generation,
                               std::uint32_t flags, std::uint64_t* version, corepin_error* error);

inline void write_grant(const Topology& topology, const Grant& granted, const Outcome& outcome,
                        corepin_grant& out) {
  out.pool = static_cast<std::uint32_t>(granted.pool);
  out.generation = granted.generation;
  out.version = outcome.version;
  out.changed = outcome.changed ? 1 : 0;
  out.count = write_cpus(topology, granted.cpus, out.cpus);
}

}  // namespace corepin::capi
