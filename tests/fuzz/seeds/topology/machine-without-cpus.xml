<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x0000000f" complete_cpuset="0x0000020f" allowed_cpuset="0x00000003" complete_cpuset="1x00000003" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="6">
        <page_type size="4096" count="0"/>
      </object>
      <object type="Core" os_index="0" cpuset="0x00000003" complete_cpuset="0x00000003" nodeset="0x00000001" complete_nodeset="0x00000001"gp_hnde gp_index="4">
        complete_nodeset="0x00000002" gp_index="11">
        <page_type size="4096" count="0"/>
      </object>
      <object type="Core" os_index="1" cpuset="0x0000000c" complete_cpuset="0x0000000c" nodeset="0x0000package:4 [numa] l3:2 core:1 pu:2(indexes=0,8,1,9,2,10002" complete_nodeset="0x0000,3,11,4,1200002" gp_index="9">
        <object type="PU" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000002" complete_nodeset="0x00000002,5" gp_index="~"/>
        <object type="PU" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset,13,6,14,7,15)
="0x00000002" complete_nodeset="0x00000002" gp_index="8"/>
      </object>
    </object>
  </object>
</topology>
