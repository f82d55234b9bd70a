apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata: {name: du}
    spec:
      containers:
        - {name: l1, resources: {limits: {cpu: 2, memory: 1Gi}}}
        - {name: oam, resources: {limits: {cpu: 500m, memory: 1Gi}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: staged}
    spec:
      initContainers:
        - {name: proxy, restartPolicy: Always, resources: {limits: {cpu: 2, memory: 1Gi}}}
        - {name: setup, resources: {limits: {cpu: 2, memory: 1Gi}}}
      containers:
        - {name: app, resources: {limits: {cpu: 2, memory: 1Gi}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers:
        - {name: http, resources: {requests: {cpu: 250m}, limits: {cpu: 1}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: idle}
    spec:
      containers:
        - {name: sleep}
  - apiVersion: v1
    kind: Pod
    metadata: {name: wide}
    spec:
      containers:
        - {name: main, resources: {limits: {cpu: 8, memory: 1Gi}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: odd}
    spec:
      containers:
        - {name: even, resources: {limits: {cpu: 2, memory: 1Gi}}}
        - {name: uneven, resources: {limits: {cpu: 3, memory: 1Gi}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: greedy}
    spec:
      containers:
        - {name: batch, resources: {requests: {cpu: 20}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: poller}
    spec:
      containers:
        - {name: pmd, resources: {limits: {cpu: 500m, windriver.com/isolcpus: 2}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: guaranteed-poller}
    spec:
      containers:
        - {name: pmd, resources: {limits: {cpu: 2, memory: 1Gi, windriver.com/isolcpus: 2}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: dns, namespace: kube-system}
    spec:
      containers:
        - {name: dns, resources: {limits: {cpu: 1, memory: 1Gi}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: block}
    spec:
      resources: {limits: {cpu: 4, memory: 2Gi}, requests: {cpu: 4, memory: 2Gi}}
      containers:
        - {name: main, resources: {limits: {cpu: 2, memory: 1Gi}}}
        - {name: helper}
