apiVersion: apps/v1
kind: Deployment
metadata:
  name: dwarfcov-worker
spec:
  replicas: 2
  selector:
    matchLabels: {app: dwarfcov, role: worker}
  template:
    metadata:
      labels: {app: dwarfcov, role: worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 630
      containers:
        - name: worker
          image: dwarfcov
          args:
            - worker
            - --server=dwarfcov:50051
            - --allow-plaintext
            - --nats=nats://dwarfcov-broker:4222
            # The default would count the node's cores, and not the pod's.
            - --workers=2
            - --log-format=json
          env:
            - name: DWARFCOV_TOKEN
              valueFrom:
                secretKeyRef: {name: dwarfcov-worker, key: token}
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 8Gi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            # The default profiles forbid the sandbox's namespaces and mounts. So the namespace's
            # Pod Security level must be "privileged", though the pod is not.
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
