# common.yaml and sandbox.yaml fill these in.
apiVersion: v1
kind: Namespace
metadata:
  name: fleet
  labels: { pod-security.kubernetes.io/enforce: privileged }
---
# Put an ingress that ends TLS in front of this, under FLEET_URL's name.
apiVersion: v1
kind: Service
metadata: { name: gateway }
spec:
  selector: { app: fleet, service: gateway }
  ports: [{ name: http, port: 8080 }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: gateway }
spec:
  replicas: 1
  selector: { matchLabels: { app: fleet, service: gateway } }
  template:
    metadata: { labels: { app: fleet, service: gateway } }
    spec:
      containers:
        - name: fleet
          args: [run, gateway]
          envFrom: [configMapRef: { name: fleet-env }, secretRef: { name: fleet-gateway }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: slack }
spec:
  replicas: 1
  selector: { matchLabels: { app: fleet, service: slack } }
  template:
    metadata: { labels: { app: fleet, service: slack } }
    spec:
      containers:
        - name: fleet
          args: [run, slack]
          envFrom: [configMapRef: { name: fleet-env }, secretRef: { name: fleet-slack }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: council }
spec:
  replicas: 2
  selector: { matchLabels: { app: fleet, service: council } }
  template:
    metadata: { labels: { app: fleet, service: council } }
    spec:
      containers:
        - name: fleet
          args: [run, council]
          envFrom: [configMapRef: { name: fleet-env }, secretRef: { name: fleet-council }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: operator }
spec:
  replicas: 2
  selector: { matchLabels: { app: fleet, service: operator } }
  template:
    metadata: { labels: { app: fleet, service: operator } }
    spec:
      containers:
        - name: fleet
          args: [run, operator]
          envFrom: [configMapRef: { name: fleet-env }, secretRef: { name: fleet-operator }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: captain }
spec:
  replicas: 2
  selector: { matchLabels: { app: fleet, service: captain } }
  template:
    metadata: { labels: { app: fleet, service: captain } }
    spec:
      containers:
        - name: fleet
          args: [run, captain]
          envFrom: [configMapRef: { name: fleet-env }, secretRef: { name: fleet-captain }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: pod }
spec:
  replicas: 2
  selector: { matchLabels: { app: fleet, service: pod } }
  template:
    metadata: { labels: { app: fleet, service: pod } }
    spec:
      containers:
        - name: fleet
          args: [run, pod]
          envFrom: [configMapRef: { name: fleet-env }, secretRef: { name: fleet-pod }]
