# The writes that the actions make, to be bound beside unwedge-read.
# Whoever may bind roles or edit webhooks can make themselves an admin, so treat this role as one.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unwedge-repair
rules:
  # protect, restore and finalize. Protection is verified with a dry-run delete.
  - apiGroups: [""]
    resources: [namespaces, persistentvolumeclaims, serviceaccounts]
    verbs: [create, patch, delete]
  - apiGroups: [""]
    resources: [namespaces/finalize]
    verbs: [update]
  - apiGroups: [""]
    resources: [nodes, persistentvolumes, pods, replicationcontrollers]
    verbs: [patch, delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [create, patch, delete, bind, escalate]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [patch]
  - apiGroups: [machine.openshift.io, cluster.x-k8s.io]
    resources: [machines, machinesets]
    verbs: [patch, delete]
  # Scaling a controller up, and ending its back-off.
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [patch]
  # Cutting a webhook deadlock.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [patch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [delete]
  # Approving kubelets' certificates, and no others.
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests/approval]
    verbs: [update, patch]
  - apiGroups: [certificates.k8s.io]
    resources: [signers]
    resourceNames: [kubernetes.io/kube-apiserver-client-kubelet, kubernetes.io/kubelet-serving]
    verbs: [approve]
