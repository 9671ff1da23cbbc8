# Runs `unwedge serve` in the cluster that it watches. Apply assets/rbac/read.yaml first, and set the image.
apiVersion: v1
kind: Namespace
metadata:
  name: unwedge
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: unwedge
  namespace: unwedge
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: unwedge-read
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: unwedge-read
subjects:
  - kind: ServiceAccount
    name: unwedge
    namespace: unwedge
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: unwedge
  namespace: unwedge
data:
  # Silences go here. They are read at the start, so restart the Deployment after a change.
  config.toml: ""
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: unwedge
  namespace: unwedge
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: unwedge
  template:
    metadata:
      labels:
        app.kubernetes.io/name: unwedge
    spec:
      serviceAccountName: unwedge
      # No user is set, because OpenShift assigns one and the image has its own for elsewhere.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: unwedge
          image: registry.example/unwedge:0.1.0
          # /report has no authentication, and would quote lines of logs to whoever can reach the pod.
          args: [serve, --listen, ":9723", --no-host, --no-logs]
          ports:
            - name: metrics
              containerPort: 9723
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: config
              mountPath: /config/unwedge
              readOnly: true
      volumes:
        - name: config
          configMap:
            name: unwedge
---
apiVersion: v1
kind: Service
metadata:
  name: unwedge
  namespace: unwedge
  labels:
    app.kubernetes.io/name: unwedge
spec:
  selector:
    app.kubernetes.io/name: unwedge
  ports:
    - name: metrics
      port: 9723
      targetPort: metrics
