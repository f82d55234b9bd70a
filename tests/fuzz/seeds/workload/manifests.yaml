kind: Pod
metadata: {name: du, namespace: ran, labels: {app.starlingx.io/component: application}}
spec:
  initContainers:
    - {name: setup, resources: &two {limits: {cpu: 2, memory: 1Gi}}}
    - {name: proxy, restartPolicy: Always, resources: *two}
  containers:
    - {name: l1, resources: {<<: *two, requests: {cpu: 2000m}}}
---
kind: Deployment
metadata: {name: upf}
spec:
  replicas: 2
  template:
    spec:
      resources: {limits: {cpu: 4}}
      containers:
        - {name: poll, resources: {limits: {cpu: 500m, windriver.com/isolcpus: 2}}}
