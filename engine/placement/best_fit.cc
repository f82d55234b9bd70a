#include "engine/placement/best_fit.h"

#include "engine/placement/packed.h"

namespace corepin {

bool take_best_fit(Taker& taker, const Strategy& strategy) { return take_packed(taker, strategy); }

}  // namespace corepin
