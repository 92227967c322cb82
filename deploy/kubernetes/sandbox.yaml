# The services that run agents. The sandbox makes user namespaces and mounts a /proc of its own. It needs no capability, but
# the Pod needs a user namespace (on by default from Kubernetes 1.33), an unmasked /proc, and no seccomp or AppArmor
# profile. Only the "privileged" Pod Security level admits that, so give Fleet a namespace of its own.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: agent-hosts
spec:
  template:
    spec:
      hostUsers: false
      containers:
        - name: fleet
          securityContext:
            procMount: Unmasked
            seccompProfile: { type: Unconfined }
            appArmorProfile: { type: Unconfined }
  volumeClaimTemplates:
    - metadata: { name: home }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 50Gi } }
