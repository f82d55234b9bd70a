kind: PerformanceProfile
metadata:
  annotations:
    kubeletconfig.experimental: '{"topologyManagerScope": "pod"}'
spec:
  cpu: {reserved: "0,16", isolated: "1-14,17-30", offlined: "15,31"}
  numa: {topologyPolicy: single-numa-node}
