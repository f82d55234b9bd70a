#include "engine/topology/topology.h"

#include <hwloc.h>
#include <sched.h>

#include <thread>

#include "engine/formats/hwloc_topology.h"
#include "engine/formats/topology_reader.h"
#include "engine/host/discovery.h"
#include "tests/formats/support.h"

namespace corepin {
namespace {

// "CPU:core.socket.node.l3" for each CPU.
std::string sketch(std::string_view text) {
  std::string all;
  for (const CpuInfo& cpu : read_machine(text, "node").cpus) {
    all += fmt::format("{}:{}.{}.{}.{} ", cpu.id, cpu.core, cpu.socket, cpu.node,
                       cpu.l3 ? std::to_string(*cpu.l3) : "?");
  }
  return all;
}

TEST(LscpuTest, EveryFormGivesTheSameMachine) {
  for (const char* text : {
           "# The following is the parsable format, which can be fed to other\n"
           "# CPU,Core,Socket,Node,,L1d,L1i,L2,L3\n0,0,0,0,,0,0,0,0\n1,,,,,,,,\n2,1,1,3,,1,1,1,7\n",
           "0,0,0,0,,0,0,0,0\n2,1,1,3,,1,1,1,7",
           "# "
           "Node,CPU,Socket,Core,L1d:L1i:L2:L3,Online\n0,0,0,0,0:0:0:0,Y\n,1,,,,N\n3,2,1,1,1:1:1:7,"
           "Y",
           "$ lscpu -e\n"
           "CPU NODE SOCKET CORE L1d:L1i:L2:L3 ONLINE    MAXMHZ\n"
           "  0    0      0    0 0:0:0:0          yes 4700,0000\n"
           "  1    -      -    - -                 no         -\n"
           "  2    3      1    1 1:1:1:7          yes 4700,0000\n",
           "\xEF\xBB\xBF\"cpu\"; \"core\";socket;node;l3\r\n\r\n\"0\";0;0;0;0\r\n;;;;\r\n2; "
           "1;1;3;7\r\n",
           "# CPU,Core,Cluster,Node,,L3\n0,0,0,0,,0\n2,1,1,3,,7\n",
           R"({"cpus": [{"cpu": 0, "node": 0, "socket": 0, "core": 0, "l1d:l3": "0:0"},
                        {"cpu": 1, "node": null, "socket": null, "core": null, "online": false},
                        {"cpu": 2, "node": 3, "socket": 1, "core": 1, "l1d:l3": "1:7"}]})",
       }) {
    EXPECT_EQ(sketch(text), "0:0.0.0.0 2:1.1.3.7 ") << text;
  }
}

TEST(LscpuTest, NodeAndCachesMayBeMissing) {
  for (const char* text :
       {"# CPU,Core,Socket\n0,0,0\n1,0,1", "# CPU,Core,Socket,Node,\n0,0,0,,\n1,0,1,,",
        "CPU SOCKET CORE L1d:L1i:L2\n0 0 0 0:0:0\n1 1 0 1:1:1"}) {
    EXPECT_EQ(sketch(text), "0:0.0.0.? 1:0.1.0.? ") << text;
  }
}

TEST(SyntheticTest, KeepsTheNumbersThatItIsGiven) {
  EXPECT_EQ(sketch("# two sockets\npackage:2 [numa] l3:1 core:1 pu:2(indexes=0,2,1,3)\n"),
            "0:0.0.0.0 1:1.1.1.1 2:0.0.0.0 3:1.1.1.1 ");
  // The second node of each socket stands for memory without CPUs of its own.
  EXPECT_EQ(sketch("package:2 [numa] [numa] pu:1"), "0:0.0.0.? 1:1.1.2.? ");
}

// Two sockets with a distance matrix, the first with the faster cores, as hwloc writes them.
std::string exported_xml() {
  HwlocTopology source;
  hwloc_topology_set_synthetic(source.get(), "package:2 [numa] l3:1 core:1 pu:2");
  source.load();
  hwloc_obj_t nodes[2];
  for (unsigned node = 0; node < 2; ++node) {
    nodes[node] = hwloc_get_obj_by_type(source.get(), HWLOC_OBJ_NUMANODE, node);
    hwloc_cpukinds_register(source.get(), nodes[node]->cpuset, node == 0 ? 1 : 0, 0, nullptr, 0);
  }
  hwloc_uint64_t distances[] = {10, 21, 22, 10};
  void* matrix = hwloc_distances_add_create(
      source.get(), "NUMALatency",
      HWLOC_DISTANCES_KIND_FROM_OS | HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0);
  hwloc_distances_add_values(source.get(), matrix, 2, nodes, distances, 0);
  hwloc_distances_add_commit(source.get(), matrix, 0);
  // As when lstopo ran inside a cpuset.
  hwloc_topology_allow(source.get(), nodes[0]->cpuset, nullptr, HWLOC_ALLOW_FLAG_CUSTOM);
  char* buffer = nullptr;
  int size = 0;
  hwloc_topology_export_xmlbuffer(source.get(), &buffer, &size, 0);
  std::string xml = buffer;
  hwloc_free_xmlbuffer(source.get(), buffer);
  return xml;
}

TEST(HwlocXmlTest, HasTheWholeMachineWithDistancesAndCoreKinds) {
  const std::string xml = exported_xml();
  EXPECT_EQ(sketch(xml), "0:0.0.0.0 1:0.0.0.0 2:1.1.1.1 3:1.1.1.1 ");
  const Machine machine = read_machine(xml, "node.xml");
  EXPECT_EQ(machine.distances.at(0).at(1), 21U);
  EXPECT_EQ(machine.distances.at(1).at(0), 22U);
  EXPECT_GT(machine.cpus[0].performance, machine.cpus[3].performance);
  EXPECT_FALSE(machine.allowed);
}

TEST(TopologyReaderTest, NamesTheFileAndTheCause) {
  std::string lacking = exported_xml();
  lacking.replace(lacking.rfind("complete_cpuset"), 1, "x");
  for (const BadInput& bad : std::vector<BadInput>{
           {" \n", "is empty"},
           {"Architecture: x86_64\nCPU(s): 8\n", "has no line that names the columns"},
           {"# CPU,Core,Node\n0,0,0", "line 2: the Socket column is missing"},
           {"# CPU,Core,Socket\n0,0,0\n1,x,0", "line 3: Core: 'x' is not a whole number"},
           {"# CPU,Core,Socket\n0,0,0\n1,,0", "line 3: the Core column is empty for CPU 1"},
           {"# CPU,Core,Socket,Node\n0,0,0,0\n1,1", "line 3: the row has 2 columns"},
           {"# CPU,Core,Socket,L3\n0,0,0,0\n1,1,0", "the last row, for CPU 1, has no L3"},
           {"# CPU,Core,Socket\n0,0,0\n0,1,0", "CPU 0 is listed twice"},
           {"# CPU,Core,Socket\n", "the machine has no online CPUs"},
           {std::string("C\0P\0U\0", 6), "is not UTF-8 text"},
           {"package:1000 core:1000 pu:1000", "describes more than the limit of 4096 CPUs"},
           {"package:2 100000000", "describes more than the limit of 4096 CPUs"},
           {"pu:2(indexes=0,4000000000)", "the index '4000000000' is not from 0 to 8191"},
           {"memcache:2 pu:2", "a memory-side cache cannot be a level"},
           {"package:2 core:4", "'package:2 core:4' is not an hwloc synthetic description"},
           {"<html></html>", "is not XML that hwloc"},
           {repeated("<object>", 100'000), "line 1: nested deeper than the limit"},
       }) {
    EXPECT_THAT(error_of([&] { read_machine(bad.text, "node"); }),
                HasSubstr("node: " + bad.message));
  }
  EXPECT_THAT(error_of([&] { read_machine(lacking, "node"); }),
              HasSubstr("has no complete_cpuset"));
}

TEST(DiscoveryTest, SeesTheWholeMachineFromAPinnedThreadAndLeavesItPinned) {
  const Machine machine = discover_machine();
  ASSERT_TRUE(machine.allowed);
  ASSERT_FALSE(machine.allowed->empty());
  EXPECT_TRUE(Topology(machine).online().includes(*machine.allowed));
  std::thread([&] {
    cpu_set_t pinned;
    CPU_ZERO(&pinned);
    CPU_SET(machine.allowed->last(), &pinned);
    ASSERT_EQ(sched_setaffinity(0, sizeof pinned, &pinned), 0);
    const Machine again = discover_machine();
    EXPECT_EQ(again.cpus, machine.cpus);
    EXPECT_EQ(again.allowed, machine.allowed);
    cpu_set_t after;
    ASSERT_EQ(sched_getaffinity(0, sizeof after, &after), 0);
    EXPECT_TRUE(CPU_EQUAL(&pinned, &after));
  }).join();
}

}  // namespace
}  // namespace corepin
