# StarlingX's rules, for any machine: platform pods run on the reserved CPUs and no others do, and
# the CPUs that the kernel isolates go only to containers that ask for windriver.com/isolcpus.
#
# Needs corepin: a stock kubelet refuses isolated-cpus, platform-namespaces.
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cpuManagerPolicy: static
cpuManagerPolicyOptions:
  isolated-cpus: "kernel"
  platform-namespaces: "kube-system"
  strict-cpu-reservation: "true"
systemReserved:
  cpu: "2"
topologyManagerPolicy: best-effort
