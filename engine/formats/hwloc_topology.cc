#include "engine/formats/hwloc_topology.h"

#include <hwloc.h>
extern "C" {
#include <hwloc/plugins.h>
}
#include <sys/single_threaded.h>

#include <algorithm>
#include <cstdlib>
#include <set>

namespace corepin {
namespace {

std::vector<hwloc_obj_t> objects_of(hwloc_topology_t topology, hwloc_obj_type_t type) {
  std::vector<hwloc_obj_t> objects;
  for (hwloc_obj_t object = hwloc_get_next_obj_by_type(topology, type, nullptr); object != nullptr;
       object = object->next_cousin) {
    objects.push_back(object);
  }
  return objects;
}

// Numbers one level as the kernel does, or else in hwloc's order.
class Level {
 public:
  Level(hwloc_topology_t topology, hwloc_obj_type_t type) : topology_(topology), type_(type) {
    std::set<unsigned> seen = {HWLOC_UNKNOWN_INDEX};
    kernel_numbers_ = std::ranges::all_of(objects_of(topology, type), [&](hwloc_obj_t object) {
      return seen.insert(object->os_index).second;
    });
  }

  std::optional<std::uint32_t> id_above(hwloc_obj_t thread) const {
    const hwloc_obj* object = hwloc_get_ancestor_obj_by_type(topology_, type_, thread);
    if (object == nullptr) {
      return std::nullopt;
    }
    return kernel_numbers_ ? object->os_index : object->logical_index;
  }

 private:
  hwloc_topology_t topology_;
  hwloc_obj_type_t type_;
  bool kernel_numbers_;
};

// Memory without CPUs (HBM, CXL) is attached beside or above a CPU's own node, and numbered later.
std::uint32_t node_of(hwloc_obj_t thread) {
  for (hwloc_obj_t above = thread; above != nullptr; above = above->parent) {
    std::optional<std::uint32_t> lowest;
    for (hwloc_obj_t node = above->memory_first_child; node != nullptr; node = node->next_sibling) {
      lowest = std::min(lowest.value_or(node->os_index), node->os_index);
    }
    if (lowest) {
      return *lowest;
    }
  }
  return 0;
}

std::uint32_t performance_of(hwloc_topology_t topology, hwloc_obj_t thread) {
  const int kind = hwloc_cpukinds_get_by_cpuset(topology, thread->cpuset, 0);
  int rank = 0;
  if (kind >= 0) {
    hwloc_cpukinds_get_info(topology, static_cast<unsigned>(kind), nullptr, &rank, nullptr, nullptr,
                            0);
  }
  return static_cast<std::uint32_t>(std::max(rank, 0));
}

void read_distances(hwloc_topology_t topology, Machine& machine) {
  unsigned count = 1;
  hwloc_distances_s* matrix = nullptr;
  if (hwloc_distances_get_by_type(topology, HWLOC_OBJ_NUMANODE, &count, &matrix,
                                  HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0) != 0 ||
      count == 0) {
    return;
  }
  const auto release = [&](hwloc_distances_s* held) { hwloc_distances_release(topology, held); };
  const std::unique_ptr<hwloc_distances_s, decltype(release)> owner(matrix, release);
  for (unsigned from = 0; from < matrix->nbobjs; ++from) {
    for (unsigned to = 0; to < matrix->nbobjs; ++to) {
      machine.distances[matrix->objs[from]->os_index][matrix->objs[to]->os_index] =
          static_cast<std::uint32_t>(matrix->values[from * matrix->nbobjs + to]);
    }
  }
}

}  // namespace

void silence_hwloc() {
  constexpr const char* kVariable = "HWLOC_HIDE_ERRORS";
  // NOLINTBEGIN(concurrency-mt-unsafe): there is no other thread
  if (__libc_single_threaded != 0 && std::getenv(kVariable) == nullptr) {
    setenv(kVariable, "2", 0);
    hwloc_hide_errors();  // reads it once and remembers
    unsetenv(kVariable);
  }
  // NOLINTEND(concurrency-mt-unsafe)
}

HwlocBitmap make_hwloc_bitmap() {
  HwlocBitmap bitmap(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  if (!bitmap) {
    throw std::bad_alloc();
  }
  return bitmap;
}

HwlocTopology::HwlocTopology() : topology_(nullptr, hwloc_topology_destroy) {
  silence_hwloc();
  hwloc_topology_t made = nullptr;
  if (hwloc_topology_init(&made) != 0) {
    throw std::bad_alloc();
  }
  topology_.reset(made);
  // Left to itself, hwloc moves the calling thread from CPU to CPU to run CPUID on each.
  hwloc_topology_set_flags(
      made, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
}

std::optional<Machine> HwlocTopology::load() {
  if (hwloc_topology_load(get()) != 0) {
    return std::nullopt;
  }
  const Level sockets(get(), HWLOC_OBJ_PACKAGE);
  const Level l3_groups(get(), HWLOC_OBJ_L3CACHE);
  Machine machine;
  for (hwloc_obj_t thread : objects_of(get(), HWLOC_OBJ_PU)) {
    const hwloc_obj* core = hwloc_get_ancestor_obj_by_type(get(), HWLOC_OBJ_CORE, thread);
    machine.cpus.push_back({.id = thread->os_index,
                            .core = (core != nullptr ? core : thread)->logical_index,
                            .socket = sockets.id_above(thread).value_or(0),
                            .node = node_of(thread),
                            .l3 = l3_groups.id_above(thread),
                            .performance = performance_of(get(), thread)});
  }
  std::ranges::sort(machine.cpus, {}, &CpuInfo::id);
  read_distances(get(), machine);
  return machine;
}

}  // namespace corepin
