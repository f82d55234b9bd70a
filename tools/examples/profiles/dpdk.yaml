# A DPDK user plane: two sockets of 32 cores. Polling threads get whole, tickless cores on one NUMA
# node, and each socket keeps a core for the system and for interrupts.
#
# The CPU numbers are one machine's. Make your node's with its own topology in place of this one:
#   corepin profile --preset dpdk --topology 'package:2 numa:1 core:32 pu:2(indexes=2*64:1*2)'
# Kernel arguments:
#   isolcpus=managed_irq,1-31,33-63,65-95,97-127 nohz_full=1-31,33-63,65-95,97-127 rcu_nocbs=1-31,33-63,65-95,97-127 irqaffinity=0,32,64,96 systemd.cpu_affinity=0,32,64,96
#
# A stock kubelet accepts this, from version 1.33.
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cpuManagerPolicy: static
cpuManagerPolicyOptions:
  full-pcpus-only: "true"
  strict-cpu-reservation: "true"
reservedSystemCPUs: "0,32,64,96"
topologyManagerPolicy: single-numa-node
