# kubeadm's own Corefile has options that conda-forge's CoreDNS does not know.
apiVersion: v1
kind: ConfigMap
metadata: {name: coredns, namespace: kube-system}
data:
  Corefile: |
    .:53 {
        errors
        health
        ready
        kubernetes cluster.local in-addr.arpa ip6.arpa
        forward . /etc/resolv.conf
        cache 30
        reload
    }
---
# A network plugin under a name that unwedge cannot know. Like the usual ones, it needs the API server's Service.
apiVersion: v1
kind: ServiceAccount
metadata: {name: podnet, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: podnet}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: podnet}
subjects:
  - {kind: ServiceAccount, name: podnet, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podnet}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: podnet, namespace: kube-system}
# Templates, which kubectl fills from a Node.
data:
  conflist: |
    {"cniVersion": "1.0.0", "name": "podnet", "plugins": [{"type": "ptp", "ipam": {
      "type": "host-local", "dataDir": "/run/podnet", "subnet": "{{.spec.podCIDR}}", "routes": [{"dst": "0.0.0.0/0"}]
    }}]}
  route: |
    {{if .spec.podCIDR}}route replace {{.spec.podCIDR}} via {{(index .status.addresses 0).address}}{{end}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: podnet, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: podnet}
  template:
    metadata:
      labels: {app: podnet}
    spec:
      hostNetwork: true
      priorityClassName: system-node-critical
      serviceAccountName: podnet
      terminationGracePeriodSeconds: 1
      tolerations:
        - operator: Exists
      containers:
        - name: podnet
          image: registry.example/tools:1
          command: [sh, -ec]
          args:
            - |
              timeout 20 kubectl get node $(NODE) --allow-missing-template-keys=false \
                -o go-template-file=/templates/conflist >/etc/cni/net.d/draft
              mv /etc/cni/net.d/draft /etc/cni/net.d/10-podnet.conflist
              while sleep 1; do
                kubectl get nodes --watch --field-selector metadata.name!=$(NODE) \
                  -o go-template-file=/templates/route | ip -force -batch - || sleep 4
              done
          env:
            - name: NODE
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          securityContext:
            capabilities: {add: [NET_ADMIN]}
          volumeMounts:
            - {name: cni, mountPath: /etc/cni/net.d}
            - {name: templates, mountPath: /templates}
      volumes:
        - {name: cni, hostPath: {path: /etc/cni/net.d}}
        - {name: templates, configMap: {name: podnet}}
