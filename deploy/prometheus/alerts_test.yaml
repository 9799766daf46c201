# promtool test rules alerts_test.yaml. One server is well, and on the other all goes wrong.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="brisk", instance="well"}', values: 1x40}
      - {series: 'brisk_run_age_seconds{instance="well"}', values: 30x40}
      - {series: 'brisk_run_stale_after_seconds{instance="well"}', values: 5400x40}
      - {series: 'brisk_audit_drift_ratio{instance="well"}', values: 0.001x40}
      - {series: 'brisk_audit_max_drift_ratio{instance="well"}', values: 0.001x40}
      - {series: 'brisk_audit_age_seconds{instance="well"}', values: 90000x40}
      - {series: 'brisk_lag_seconds{instance="well"}', values: 1x40}
      - {series: 'brisk_http_refusals_total{instance="well", code="unknown_category"}', values: 0+9x40}
      - {series: 'brisk_task_failures_total{instance="well"}', values: 3x40}
      - {series: 'brisk_events_accepted_total{instance="well"}', values: 0+1000x40}
      - {series: 'brisk_events_dropped_total{instance="well", reason="late"}', values: 0+1x40}
      - {series: 'brisk_sale_passes_total{instance="well", sale="a"}', values: 0+5000x40}
      - {series: 'brisk_sale_new_accounts_total{instance="well", sale="a"}', values: 0+200x40}
      - {series: 'brisk_sale_refunds_required_total{instance="well", sale="a"}', values: 2x40}
      - {series: 'brisk_outbox_messages{instance="well", state="pending"}', values: 0x35 9x5}
      - {series: 'brisk_outbox_messages{instance="well", queue="bulk_mail", state="pending"}', values: 2000x40}
      - {series: 'brisk_mail_sent_total{instance="well"}', values: 0+3000x40}
      - {series: 'brisk_mail_failures_total{instance="well"}', values: 0+30x40}

      - {series: 'up{job="brisk", instance="ill"}', values: 0x40}
      - {series: 'brisk_run_age_seconds{instance="ill"}', values: 5000+60x40}
      - {series: 'brisk_run_stale_after_seconds{instance="ill"}', values: 5400x40}
      - {series: 'brisk_audit_drift_ratio{instance="ill"}', values: 0.001x40}
      - {series: 'brisk_audit_max_drift_ratio{instance="ill"}', values: 0x40}
      - {series: 'brisk_audit_age_seconds{instance="ill"}', values: 200000x40}
      - {series: 'brisk_run_held{instance="ill"}', values: 1x40}
      - {series: 'brisk_lag_seconds{instance="ill"}', values: 0+30x40}
      - {series: 'brisk_http_refusals_total{instance="ill", code="disk_full"}', values: 0+1x40}
      - {series: 'brisk_task_failures_total{instance="ill"}', values: 0+1x40}
      - {series: 'brisk_damaged_total{instance="ill"}', values: 1x40}
      - {series: 'brisk_events_accepted_total{instance="ill"}', values: 0+1000x40}
      - {series: 'brisk_events_dropped_total{instance="ill", reason="late"}', values: 0+50x40}
      - {series: 'brisk_catalog_refresh_failing{instance="ill"}', values: 1x40}
      - {series: 'brisk_unrated_currencies{instance="ill"}', values: 2x40}
      - {series: 'brisk_sale_divergence{instance="ill", sale="a"}', values: 1x40}
      - {series: 'brisk_sale_failing{instance="ill", sale="a"}', values: 1x40}
      - {series: 'brisk_sale_paused{instance="ill", sale="a"}', values: 1x40}
      - {series: 'brisk_sale_passes_total{instance="ill", sale="a"}', values: 0+500x40}
      - {series: 'brisk_sale_new_accounts_total{instance="ill", sale="a"}', values: 0+200x40}
      - {series: 'brisk_http_refusals_total{instance="ill", code="overloaded"}', values: 0+600x40}
      - {series: 'brisk_sale_refunds_required_total{instance="ill", sale="a"}', values: 0+1x40}
      - {series: 'brisk_stripe_failures_total{instance="ill"}', values: 0+1x40}
      - {series: 'brisk_mail_sent_total{instance="ill"}', values: 7x40}
      - {series: 'brisk_mail_failures_total{instance="ill"}', values: 0+30x40}
      - {series: 'brisk_outbox_messages{instance="ill", state="pending"}', values: 9x40}
      - {series: 'brisk_allocator{job="well", instance="well"}', values: 1x40}
      - {series: 'brisk_allocator{job="well", instance="standing by"}', values: 0x40}
      - {series: 'brisk_allocator{job="ill", instance="ill"}', values: 0x40}
      - {series: 'brisk_valkey_up{instance="ill"}', values: 0x40}
      - {series: 'brisk_topic_failing{instance="ill"}', values: 1x40}
      - {series: 'brisk_topic_dead_letters_total{instance="ill"}', values: 0+1x40}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 39m
        exp_samples: [{labels: '{instance="ill"}', value: 25}]
  # One board is held while the runs go on.
  - interval: 1m
    input_series:
      - {series: 'brisk_run_age_seconds{instance="a"}', values: 30x5}
      - {series: 'brisk_run_stale_after_seconds{instance="a"}', values: 5400x5}
      - {series: 'brisk_board_age_seconds{instance="a", board="units"}', values: 30x5}
      - {series: 'brisk_board_age_seconds{instance="a", board="money"}', values: 6000x5}
    promql_expr_test:
      - expr: count by (alertname, board) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: [{labels: '{alertname="BriskBoardStale", board="money"}', value: 1}]
  # A cluster has lost its ranker and a counter, and its servers have different boards.
  - interval: 1m
    input_series:
      - {series: 'brisk_cluster_shards{job="well", instance="a"}', values: 4x20}
      - {series: 'brisk_cluster_shards{job="well", instance="b"}', values: 4x20}
      - {series: 'brisk_shards{job="well", instance="a"}', values: 1x20}
      - {series: 'brisk_shards{job="well", instance="b"}', values: 3x20}
      - {series: 'brisk_leader{job="well", instance="a"}', values: 1x20}
      - {series: 'brisk_leader{job="well", instance="b"}', values: 0x20}
      - {series: 'brisk_boards_digest{job="well", instance="a"}', values: 7x20}
      - {series: 'brisk_boards_digest{job="well", instance="b"}', values: 9x5 7x15}
      - {series: 'brisk_leader{job="sales only", instance="a"}', values: 0x20}
      - {series: 'brisk_shards{job="sales only", instance="a"}', values: 0x20}
      - {series: 'brisk_cluster_shards{job="ill", instance="a"}', values: 4x20}
      - {series: 'brisk_shards{job="ill", instance="a"}', values: 3x20}
      - {series: 'brisk_leader{job="ill", instance="a"}', values: 0x20}
      - {series: 'brisk_boards_digest{job="ill", instance="a"}', values: 7x20}
      - {series: 'brisk_boards_digest{job="ill", instance="b"}', values: 9x20}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="BriskNoRanker", job="ill"}', value: 1}
          - {labels: '{alertname="BriskNoCounter", job="ill"}', value: 1}
      - expr: count by (job) (ALERTS{alertstate="firing", alertname="BriskBoardsDiffer"})
        eval_time: 19m
        exp_samples: [{labels: '{job="ill"}', value: 1}]
  # One process has panicked, refused a reload, and seen its clock jump back.
  - interval: 1m
    input_series:
      - {series: 'brisk_panics_total{instance="well"}', values: 1x5}
      - {series: 'brisk_config_reload_failing{instance="well"}', values: 1 0x4}
      - {series: 'brisk_clock_jump_seconds{instance="well"}', values: 0 6 0x3}
      - {series: 'brisk_panics_total{instance="ill"}', values: 0 1x4}
      - {series: 'brisk_config_reload_failing{instance="ill"}', values: 1x5}
      - {series: 'brisk_clock_jump_seconds{instance="ill"}', values: 0 -86400 0x3}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: [{labels: '{instance="ill"}', value: 3}]
  # One sale is restored, and another is damaged.
  - interval: 1m
    input_series:
      - {series: 'brisk_sale_unreconciled{instance="a", sale="restored"}', values: 1x5}
      - {series: 'brisk_sale_unreadable{instance="a", sale="restored"}', values: 0x5}
      - {series: 'brisk_sale_unreadable{instance="a", sale="damaged"}', values: 1x5}
    promql_expr_test:
      - expr: count by (alertname, sale) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="BriskSaleUnreconciled", sale="restored"}', value: 1}
          - {labels: '{alertname="BriskSaleUnreadable", sale="damaged"}', value: 1}
  # Messages expire while a server runs, or while it is down.
  - interval: 1m
    input_series:
      - {series: 'brisk_topic_expired_messages_total{instance="well"}', values: 0x100}
      - {series: 'brisk_topic_expired_messages_total{instance="long ago"}', values: 7x100}
      - {series: 'brisk_topic_expired_messages_total{instance="running"}', values: 0x90 7x9}
      - {series: 'brisk_topic_expired_messages_total{instance="started"}', values: _x90 7x10}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="BriskTopicExpired"})
        eval_time: 99m
        exp_samples: [{labels: '{instance="running"}', value: 1}, {labels: '{instance="started"}', value: 1}]
  # One shop cannot be read, and one is synced only on demand.
  - interval: 1m
    input_series:
      - {series: 'brisk_shop_sync_age_seconds{instance="down"}', values: 0+60x70}
      - {series: 'brisk_shop_sync_every_seconds{instance="down"}', values: 300x70}
      - {series: 'brisk_shop_sync_age_seconds{instance="on demand"}', values: 90000x70}
      - {series: 'brisk_shop_sync_every_seconds{instance="on demand"}', values: 0x70}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples: [{labels: '{alertname="BriskShopNotSynced", instance="down"}', value: 1}]
  # A shop cannot be written to.
  - interval: 1m
    input_series:
      - {series: 'brisk_shop_push_failing{instance="a"}', values: 1x130}
      - {series: 'brisk_shop_sync_failing{instance="a"}', values: 0x130}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 125m
        exp_samples: [{labels: '{alertname="BriskShopNotSorted"}', value: 1}]
  # The test's clock starts at 0. A server that has no certificate yet gives 0 as its end.
  - interval: 1m
    input_series:
      - {series: 'brisk_certificate_expiry_timestamp_seconds{instance="well"}', values: 2592000x30}
      - {series: 'brisk_certificate_failing{instance="well"}', values: 1x5 0x25}
      - {series: 'brisk_certificate_expiry_timestamp_seconds{instance="ending"}', values: 86400x30}
      - {series: 'brisk_certificate_expiry_timestamp_seconds{instance="without"}', values: 0x30}
      - {series: 'brisk_certificate_failing{instance="without"}', values: 1x30}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="BriskCertificateExpiring", instance="ending"}', value: 1}
          - {labels: '{alertname="BriskCertificateFailing", instance="without"}', value: 1}
