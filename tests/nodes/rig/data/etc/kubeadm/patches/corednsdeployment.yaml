# Left to the scheduler, DNS would be on a different node from one run to the next.
spec:
  template:
    spec:
      nodeSelector:
        kubernetes.io/hostname: worker
