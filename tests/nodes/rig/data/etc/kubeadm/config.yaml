# For both `kubeadm init` and `kubeadm join`. Neither can verify a kernel that has no configuration file.
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
bootstrapTokens:
  - token: abcdef.0123456789abcdef
nodeRegistration:
  ignorePreflightErrors: [NumCPU, SystemVerification]
patches:
  directory: /etc/kubeadm/patches
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
discovery:
  bootstrapToken:
    apiServerEndpoint: 192.0.2.10:6443
    token: abcdef.0123456789abcdef
    unsafeSkipCAVerification: true
nodeRegistration:
  ignorePreflightErrors: [SystemVerification]
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $VERSION
imageRepository: registry.example
encryptionAlgorithm: ECDSA-P256
networking:
  podSubnet: 10.244.0.0/16
controllerManager:
  extraArgs:
    # The default is in /usr, which is read-only.
    - name: flex-volume-plugin-dir
      value: /var/lib/kubelet/volume-plugins
etcd:
  local:
    # kubeadm chooses etcd's flags by this tag.
    imageTag: $ETCD_VERSION-0
    extraArgs:
      # A node's power cut does not lose the machine's page cache.
      - name: unsafe-no-fsync
        value: "true"
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: cgroupfs
volumePluginDir: /var/lib/kubelet/volume-plugins
# Swap, OOM scores and free disk space are the machine's business.
failSwapOn: false
oomScoreAdj: 0
imageGCHighThresholdPercent: 100
evictionHard:
  imagefs.available: 0%
  nodefs.available: 0%
  nodefs.inodesFree: 0%
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
# So is the size of the conntrack table.
oomScoreAdj: 0
conntrack:
  maxPerCore: 0
