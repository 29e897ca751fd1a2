# Prometheus alerts for etlm. EtlmDaemonDown expects the scrape job to be named "etlm".
groups:
  - name: etlm
    rules:
      - alert: EtlmDaemonDown
        expr: up{job="etlm"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "etlmd on {{ $labels.instance }} does not answer. See systemctl status etlmd."

      - alert: EtlmDaemonStalled
        expr: etlm_metrics_age_seconds > 10
        labels: { severity: critical }
        annotations:
          summary: "etlmd on {{ $labels.instance }} has stalled. After 30 s the node is fenced."

      - alert: EtlmDaemonRestarting
        expr: changes(etlm_start_time_seconds[15m]) > 2
        labels: { severity: warning }
        annotations:
          summary: "etlmd on {{ $labels.instance }} keeps restarting. See journalctl -u etlmd."

      - alert: EtlmHalted
        expr: etlm_halted == 1
        labels: { severity: critical }
        annotations:
          summary: "Locking has stopped on {{ $labels.instance }}: etcd was wiped or restored."

      - alert: EtlmNodeBlocked
        expr: etlm_blocked == 1 unless etlm_halted == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot commit, so its locks wait. Run etlm status."

      - alert: EtlmVolumeBlocked
        expr: etlm_volume_blocked == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.volume }} has a problem on {{ $labels.instance }}. Run etlm status."

      - alert: EtlmRecoveryStuck
        expr: etlm_recovery_age_seconds > 300
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.volume }} still waits for {{ $labels.peer }} to be fenced. Run etlm status."

      - alert: EtlmFenceFailing
        expr: increase(etlm_fence_failures_total[5m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} failed to fence a peer. Run etlm fence history."

      - alert: EtlmPeerFenced
        expr: increase(etlm_fences_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} fenced a peer. Run etlm fence history."

      - alert: EtlmLockWaitsLong
        expr: etlm_lock_oldest_wait_seconds > 120
        labels: { severity: warning }
        annotations:
          summary: "A lock on {{ $labels.instance }} has waited over 2 minutes. Run etlm why."

      - alert: EtlmLeaseLost
        expr: increase(etlm_lease_losses_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} lost its lease, and risked a fence. Run etlm doctor."

      - alert: EtlmCommitsSlow
        expr: histogram_quantile(0.99, rate(etlm_commit_duration_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Commits from {{ $labels.instance }} take over 100 ms. Check etcd's disks."

      - alert: EtlmEtcdNearlyFull
        expr: etlm_etcd_used_bytes / etlm_etcd_quota_bytes > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "etcd is over 80% full, as {{ $labels.instance }} sees it. Run etlm doctor."
