# Fleet's services, for a NATS cluster and a Redis that you already run. Set the image and the URLs here, write fleet.yaml,
# make one secret for each service (see docs/operations.md), and run: kubectl apply --kustomize deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: fleet

images:
  - name: fleet
    newName: registry.example.com/fleet
    newTag: 0.1.0

configMapGenerator:
  - name: fleet-config
    files: [fleet.yaml]
  - name: fleet-env
    literals:
      - FLEET_NATS_URL=tls://nats-1.example.com:4222,tls://nats-2.example.com:4222,tls://nats-3.example.com:4222
      - FLEET_URL=https://fleet.example.com
      - FLEET_LISTEN=0.0.0.0
      - FLEET_PROBE_PORT=9400
      - FLEET_GATEWAY_PORT=8080

resources: [services.yaml]

patches:
  - path: common.yaml
    target: { kind: StatefulSet }
  - path: sandbox.yaml
    target: { kind: StatefulSet, name: operator|captain|pod }
