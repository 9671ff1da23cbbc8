# Scrape with `honor_labels: true`, or the target's namespace replaces that of the root cause.
groups:
  - name: unwedge
    rules:
      - alert: ClusterBlocked
        expr: unwedge_root{severity="blocker"} == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.context }} is blocked by {{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }} ({{ $labels.rule }})"
          description: "For the evidence and the repair, run: {{ $labels.command }}"
      - alert: ClusterDataLossPending
        expr: unwedge_root{rule=~"data-loss-.+"} == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.context }} is about to destroy the data of {{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }}"
          description: "To see how to keep the data, run: {{ $labels.command }}"
      - alert: ClusterDegraded
        expr: unwedge_root{severity="warning", rule!~"data-loss-.+"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.context }} is degraded by {{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }} ({{ $labels.rule }})"
          description: "For the evidence and the repair, run: {{ $labels.command }}"
      - alert: ClusterNotJudged
        expr: sum by (context) (unwedge_verdict{verdict=~"unknown|starting"}) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.context }} is still starting, or cannot be read"
          description: "To see which, run unwedge check with the context {{ $labels.context }}."
      - alert: UnwedgeDown
        expr: up{job="unwedge"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "unwedge serve on {{ $labels.instance }} does not answer, so its clusters raise no alerts"
