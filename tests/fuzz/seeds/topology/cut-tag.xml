<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0"CPUEOD N SOCKETÿ CORc L1d:L2:L3 ONLINE MAXMHZ
  0    0      0    0 0:0:
  <object type="Machine" os_index="0" cpuset:0