// hwloc's two text formats. Both throw Error.
//
// hwloc trusts its input: it builds whatever size it is asked for, and follows null pointers where
// a file lacks something. So the text is screened before hwloc reads it.
#pragma once

#include <string_view>

#include "engine/topology/machine.h"

namespace corepin {

Machine read_hwloc_xml(std::string_view text);
Machine read_hwloc_synthetic(std::string_view description);

}  // namespace corepin
