#!/usr/bin/env bash
# A greenboot health check for MicroShift. Install it as /etc/greenboot/check/required.d/50_unwedge.sh.
# A boot that does not come up is rolled back, and the journal then holds the root cause.
exec /usr/local/bin/unwedge wait --ascii --timeout 10m --stable-for 30s \
  --kubeconfig /var/lib/microshift/resources/kubeadmin/kubeconfig
