# A worker in the style of StarlingX: platform pods on the reserved CPUs and no other pod there,
# an isolated pool for those who ask, and whole cores on one NUMA node for pinned containers.
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cpuManagerPolicy: static
reservedSystemCPUs: "0-1,24-25"
topologyManagerPolicy: single-numa-node
cpuManagerPolicyOptions:
  full-pcpus-only: "true"
  strict-cpu-reservation: "true"
  min-shared-cpus: "4"
  platform-namespaces: kube-system
  # On the node itself write `kernel`, which takes the list from the isolcpus= boot argument.
  # A topology file has no kernel, so the example names the CPUs.
  isolated-cpus: "21-23,45-47"
