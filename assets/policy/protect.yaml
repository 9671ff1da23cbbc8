# What `unwedge protect` installs. docs/protection.md explains the labels and annotations that it reads.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: unwedge-protect
  labels:
    app.kubernetes.io/managed-by: unwedge
  annotations:
    unwedge/policy-version: "1"
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
        - { key: unwedge/protected, operator: In, values: ["true", guard] }
    resourceRules:
      - { operations: [DELETE], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"] }
    # Controllers copy labels to these from a Service or a Node, and must stay free to delete them.
    excludeResourceRules:
      - { operations: [DELETE], apiGroups: [""], apiVersions: ["*"], resources: [endpoints] }
      - { operations: [DELETE], apiGroups: [discovery.k8s.io], apiVersions: ["*"], resources: [endpointslices] }
      - { operations: [DELETE], apiGroups: [coordination.k8s.io], apiVersions: ["*"], resources: [leases] }
  matchConditions:
    - name: not-terminating
      expression: "!has(oldObject.metadata.deletionTimestamp)"
    # These remove a Node only once its machine is gone.
    - name: not-a-dead-node
      expression: >-
        request.resource.group != '' || request.resource.resource != 'nodes' || !(request.userInfo.username in [
        'system:kube-controller-manager', 'system:cloud-controller-manager', 'k3s-cloud-controller-manager',
        'rke2-cloud-controller-manager', 'eks:cloud-controller-manager',
        'system:serviceaccount:kube-system:node-controller',
        'system:serviceaccount:kube-system:cloud-node-controller',
        'system:serviceaccount:kube-system:cloud-node-lifecycle-controller',
        'system:serviceaccount:kube-system:cloud-controller-manager',
        'system:serviceaccount:openshift-cloud-controller-manager:cloud-controller-manager',
        'system:serviceaccount:openshift-machine-api:machine-api-controllers',
        'system:serviceaccount:capi-system:capi-manager'])
  # A delete of a whole collection carries no name, so names come from the stored object.
  variables:
    - name: notes
      expression: "has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}"
    - name: itself
      expression: >-
        request.kind.kind + (request.kind.group == '' ? '' : '.' + request.kind.group) + '/' +
        (has(oldObject.metadata.namespace) ? string(oldObject.metadata.namespace) + '/' : '') +
        string(oldObject.metadata.name)
    - name: ward
      expression: >-
        oldObject.metadata.labels['unwedge/protected'] == 'guard' && 'unwedge/guards' in variables.notes
        ? string(variables.notes['unwedge/guards']).split(' ')[0] : ''
    - name: reason
      expression: "'unwedge/reason' in variables.notes ? ': ' + string(variables.notes['unwedge/reason']) : ''"
  validations:
    - expression: "false"
      reason: Forbidden
      message: This object is protected. To lift that, use `unwedge unprotect`, or remove the label unwedge/protected.
      messageExpression: >-
        variables.ward == ''
        ? variables.itself + ' is protected' + variables.reason + '. To lift that: unwedge unprotect ' +
        variables.itself + ', or remove its label unwedge/protected.'
        : variables.itself + ' is guarded, because ' + variables.ward + ' is protected and would go with it' +
        '. To lift that: unwedge unprotect ' + variables.ward
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: unwedge-protect
  labels:
    app.kubernetes.io/managed-by: unwedge
  annotations:
    unwedge/policy-version: "1"
spec:
  policyName: unwedge-protect
  validationActions: [Deny]
