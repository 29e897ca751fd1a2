# For "promtool test rules": each alert is silent at first, and then the only one that fires.
rule_files: [../../etc/monitoring/alerts.yml]

tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="etlm"}', values: 1 0 1 0x9 }
    promql_expr_test:
      - { eval_time: 2m, expr: 'ALERTS{alertstate="firing"}', exp_samples: [] }
      - eval_time: 5m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{ labels: '{alertname="EtlmDaemonDown"}', value: 1 }]

  - interval: 1m
    input_series:
      - { series: 'etlm_metrics_age_seconds', values: 0.9 0.9 20 }
    promql_expr_test:
      - { eval_time: 1m, expr: 'ALERTS{alertstate="firing"}', exp_samples: [] }
      - eval_time: 2m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{ labels: '{alertname="EtlmDaemonStalled"}', value: 1 }]

  - interval: 1m
    input_series:
      - { series: 'etlm_start_time_seconds', values: 1 1 2 2 3 4 }
    promql_expr_test:
      - { eval_time: 3m, expr: 'ALERTS{alertstate="firing"}', exp_samples: [] }
      - eval_time: 5m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{ labels: '{alertname="EtlmDaemonRestarting"}', value: 1 }]

  - interval: 1m
    input_series:
      - { series: 'etlm_halted', values: 0 1x9 }
      - { series: 'etlm_blocked', values: 0 1x9 }
    promql_expr_test:
      - { eval_time: 0m, expr: 'ALERTS{alertstate="firing"}', exp_samples: [] }
      - eval_time: 5m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{ labels: '{alertname="EtlmHalted"}', value: 1 }]

  - interval: 1m
    input_series:
      - { series: 'etlm_halted', values: 0x9 }
      - { series: 'etlm_blocked', values: 0 1 0 1x9 }
    promql_expr_test:
      - { eval_time: 1m, expr: 'ALERTS{alertstate="firing"}', exp_samples: [] }
      - eval_time: 5m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{ labels: '{alertname="EtlmNodeBlocked"}', value: 1 }]

  - interval: 1m
    input_series:
      - { series: 'etlm_volume_blocked{volume="home"}', values: 0 1x9 }
    promql_expr_test:
      - { eval_time: 2m, expr: 'ALERTS{alertstate="firing"}', exp_samples: [] }
      - eval_time: 4m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{ labels: '{alertname="EtlmVolumeBlocked"}', value: 1 }]

  - interval: 1m
    input_series:
      - { series: 'etlm_recovery_age_seconds{peer="n2",volume="home"}', values: 0+60x9 }
    promql_expr_test:
      - { eval_time: 4m, expr: 'ALERTS{alertstate="firing"}', exp_samples: [] }
      - eval_time: 6m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{ labels: '{alertname="EtlmRecoveryStuck"}', value: 1 }]

  - interval: 1m
    input_series:
      - { series: 'etlm_fence_failures_total', values: 3 3 3 4 }
    promql_expr_test:
      - { eval_time: 2m, expr: 'ALERTS{alertstate="firing"}', exp_samples: [] }
      - eval_time: 3m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{ labels: '{alertname="EtlmFenceFailing"}', value: 1 }]

  - interval: 1m
    input_series:
      - { series: 'etlm_fences_total', values: 1 1 0 1 }
    promql_expr_test:
      - { eval_time: 2m, expr: 'ALERTS{alertstate="firing"}', exp_samples: [] }
      - eval_time: 3m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{ labels: '{alertname="EtlmPeerFenced"}', value: 1 }]

  - interval: 1m
    input_series:
      - { series: 'etlm_lock_oldest_wait_seconds', values: 0+60x9 }
    promql_expr_test:
      - { eval_time: 2m, expr: 'ALERTS{alertstate="firing"}', exp_samples: [] }
      - eval_time: 3m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{ labels: '{alertname="EtlmLockWaitsLong"}', value: 1 }]

  - interval: 1m
    input_series:
      - { series: 'etlm_lease_losses_total', values: 0 0 0 1 }
    promql_expr_test:
      - { eval_time: 2m, expr: 'ALERTS{alertstate="firing"}', exp_samples: [] }
      - eval_time: 3m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{ labels: '{alertname="EtlmLeaseLost"}', value: 1 }]

  - interval: 1m
    input_series:
      - { series: 'etlm_commit_duration_seconds_bucket{le="0.1"}', values: 0+100x14 1490+90x20 }
      - { series: 'etlm_commit_duration_seconds_bucket{le="1"}', values: 0+100x35 }
      - { series: 'etlm_commit_duration_seconds_bucket{le="+Inf"}', values: 0+100x35 }
    promql_expr_test:
      - { eval_time: 14m, expr: 'ALERTS{alertstate="firing"}', exp_samples: [] }
      - eval_time: 30m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{ labels: '{alertname="EtlmCommitsSlow"}', value: 1 }]

  - interval: 1m
    input_series:
      - { series: 'etlm_etcd_used_bytes', values: 70x9 90x9 }
      - { series: 'etlm_etcd_quota_bytes', values: 100x19 }
    promql_expr_test:
      - { eval_time: 9m, expr: 'ALERTS{alertstate="firing"}', exp_samples: [] }
      - eval_time: 16m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{ labels: '{alertname="EtlmEtcdNearlyFull"}', value: 1 }]
