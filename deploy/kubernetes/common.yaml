# What every service has. A host is its name and its home, so each replica keeps both.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: every-service
spec:
  podManagementPolicy: Parallel
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: fleet
          image: fleet
          env:
            - name: FLEET_HOST
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
          ports:
            - { name: probes, containerPort: 9400 }
          startupProbe:
            httpGet: { path: /healthz, port: probes }
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: { path: /healthz, port: probes }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: probes }
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: home, mountPath: /var/lib/fleet }
            - { name: config, mountPath: /var/lib/fleet/fleet.yaml, subPath: fleet.yaml }
      volumes:
        - name: config
          configMap: { name: fleet-config }
  volumeClaimTemplates:
    - metadata: { name: home }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 1Gi } }
