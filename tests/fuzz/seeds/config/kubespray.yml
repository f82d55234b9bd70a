kubelet_cpu_manager_policy: static
kube_reserved: true
kube_cpu_reserved: 1500m
kubelet_topology_manager_policy: best-effort
kubelet_config_extra_args: {cpuCFSQuota: false}
