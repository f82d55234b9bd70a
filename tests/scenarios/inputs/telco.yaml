apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cpuManagerPolicy: static
reservedSystemCPUs: "0,8"
cpuManagerPolicyOptions:
  strict-cpu-reservation: "true"
  min-shared-cpus: "2"
  isolated-cpus: "6-7,14-15"
  platform-namespaces: kube-system
