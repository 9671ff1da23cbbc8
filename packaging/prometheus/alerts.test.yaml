# promtool test rules packaging/prometheus/alerts.test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - series: unwedge_root{context="edge-1",rule="account-missing",severity="blocker",kind="ServiceAccount",namespace="kube-system",name="coredns",command="unwedge why serviceaccount/coredns -n kube-system"}
        values: 1x4 stale
      - series: unwedge_root{context="edge-2",rule="data-loss-pending",severity="warning",kind="PersistentVolume",name="pv-data",command="unwedge why persistentvolume/pv-data"}
        values: 1x20
      - series: unwedge_root{context="edge-2",rule="crash-loop",severity="warning",kind="Deployment",namespace="shop",name="web",command="unwedge why deployment/web -n shop"}
        values: 1x20
      - series: unwedge_verdict{context="edge-3",verdict="unknown"}
        values: 1x20
      - series: unwedge_verdict{context="edge-4",verdict="unknown"}
        values: 0x20
      - series: up{job="unwedge",instance="watcher:9723"}
        values: 1 0x20
    alert_rule_test:
      - {eval_time: 1m, alertname: ClusterBlocked, exp_alerts: []}
      - eval_time: 3m
        alertname: ClusterBlocked
        exp_alerts:
          - exp_labels: {context: edge-1, rule: account-missing, severity: critical, kind: ServiceAccount, namespace: kube-system, name: coredns, command: unwedge why serviceaccount/coredns -n kube-system}
            exp_annotations:
              summary: edge-1 is blocked by ServiceAccount kube-system/coredns (account-missing)
              description: "For the evidence and the repair, run: unwedge why serviceaccount/coredns -n kube-system"
      - {eval_time: 6m, alertname: ClusterBlocked, exp_alerts: []}
      - eval_time: 0m
        alertname: ClusterDataLossPending
        exp_alerts:
          - exp_labels: {context: edge-2, rule: data-loss-pending, severity: critical, kind: PersistentVolume, name: pv-data, command: unwedge why persistentvolume/pv-data}
            exp_annotations:
              summary: edge-2 is about to destroy the data of PersistentVolume pv-data
              description: "To see how to keep the data, run: unwedge why persistentvolume/pv-data"
      - eval_time: 16m
        alertname: ClusterDegraded
        exp_alerts:
          - exp_labels: {context: edge-2, rule: crash-loop, severity: warning, kind: Deployment, namespace: shop, name: web, command: unwedge why deployment/web -n shop}
            exp_annotations:
              summary: edge-2 is degraded by Deployment shop/web (crash-loop)
              description: "For the evidence and the repair, run: unwedge why deployment/web -n shop"
      - eval_time: 16m
        alertname: ClusterNotJudged
        exp_alerts:
          - exp_labels: {context: edge-3, severity: warning}
            exp_annotations:
              summary: edge-3 is still starting, or cannot be read
              description: To see which, run unwedge check with the context edge-3.
      - eval_time: 7m
        alertname: UnwedgeDown
        exp_alerts:
          - exp_labels: {job: unwedge, instance: "watcher:9723", severity: warning}
            exp_annotations:
              summary: unwedge serve on watcher:9723 does not answer, so its clusters raise no alerts
