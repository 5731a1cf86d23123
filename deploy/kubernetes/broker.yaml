# It needs no volume: the server publishes again whatever a restart loses.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dwarfcov-broker
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: dwarfcov, role: broker}
  template:
    metadata:
      labels: {app: dwarfcov, role: broker}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: nats
          image: nats:2.10
          args: [--jetstream, --store_dir=/scratch]
          ports:
            - {name: nats, containerPort: 4222}
          readinessProbe:
            tcpSocket: {port: nats}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
          securityContext:
            runAsUser: 10001
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: scratch, mountPath: /scratch}
      volumes:
        - {name: scratch, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: dwarfcov-broker
spec:
  selector: {app: dwarfcov, role: broker}
  ports:
    - {name: nats, port: 4222}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dwarfcov-broker
spec:
  podSelector:
    matchLabels: {app: dwarfcov, role: broker}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: dwarfcov}
