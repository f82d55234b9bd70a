kind: ConfigMap
data:
  kubelet: |
    kind: KubeletConfiguration
    cpuManagerPolicy: static
    reservedSystemCPUs: "1"
