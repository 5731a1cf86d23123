# One replica, on a volume that is not a network file system: SQLite needs its locks and shared
# memory. Inside the cluster it speaks plaintext, so end TLS at your ingress.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: dwarfcov
spec:
  serviceName: dwarfcov
  replicas: 1
  selector:
    matchLabels: {app: dwarfcov, role: server}
  template:
    metadata:
      labels: {app: dwarfcov, role: server}
    spec:
      automountServiceAccountToken: false
      # Their variables would be named DWARFCOV_*, like our settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: first-token
          image: dwarfcov
          command:
            - sh
            - -c
            - >-
              umask 077; test -e dwarfcov.db ||
              dwarfcov token create --db dwarfcov.db --scope admin --all-projects >admin.token
          securityContext: &confined
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts: &data
            - {name: data, mountPath: /var/lib/dwarfcov}
      containers:
        - name: server
          image: dwarfcov
          args:
            - serve
            - --db=dwarfcov.db
            - --listen=0.0.0.0:50051
            - --http=0.0.0.0:8080
            - --allow-plaintext
            - --nats=nats://dwarfcov-broker:4222
            - --workers=0
            - --log-format=json
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          # A migration of a large database can take a while.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          resources:
            requests: {cpu: "1", memory: 512Mi}
          securityContext: *confined
          volumeMounts: *data
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: dwarfcov
spec:
  selector: {app: dwarfcov, role: server}
  ports:
    - {name: grpc, port: 50051, appProtocol: kubernetes.io/h2c}
    - {name: http, port: 8080}
