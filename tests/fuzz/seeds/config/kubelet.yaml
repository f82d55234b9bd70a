kind: KubeletConfiguration
cpuManagerPolicy: static
cpuManagerPolicyOptions:
  full-pcpus-only: "true"
  strict-cpu-reservation: "true"
  min-shared-cpus: "2"
  isolated-cpus: 6-7,22-23
  platform-namespaces: kube-system,platform
reservedSystemCPUs: 0,16
topologyManagerPolicy: restricted
topologyManagerScope: pod
topologyManagerPolicyOptions: {max-allowable-numa-nodes: "8"}
featureGates: {CPUManagerPolicyAlphaOptions: true, CustomCPUCFSQuotaPeriod: true}
cpuCFSQuota: true
cpuCFSQuotaPeriod: 50ms
