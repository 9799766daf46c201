# Alert rules for a Prometheus job called "brisk". docs/operations/troubleshooting.md says what to do about each.
groups:
  - name: brisk
    rules:
      - alert: BriskDown
        expr: up{job="brisk"} == 0 or brisk_ready == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "Brisk serves no lists."}
      - alert: BriskRunStale
        expr: brisk_run_age_seconds > brisk_run_stale_after_seconds
        labels: {severity: page}
        annotations: {summary: "The live run is older than stale_after."}
      - alert: BriskRunHeld
        expr: brisk_run_held == 1
        labels: {severity: ticket}
        annotations: {summary: "The newest run, or one of its boards, has failed a check."}
      - alert: BriskBoardStale
        expr: >-
          brisk_board_age_seconds > ignoring(board) group_left brisk_run_stale_after_seconds
          unless ignoring(board) brisk_run_age_seconds > brisk_run_stale_after_seconds
        labels: {severity: page}
        annotations: {summary: "A board has been held for so long that its lists are older than stale_after."}
      - alert: BriskLagging
        expr: brisk_lag_seconds > 120 or brisk_run_partial == 1
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "Counting is behind the accepted events."}
      - alert: BriskCannotStore
        expr: increase(brisk_http_refusals_total{code=~"disk_full|internal"}[5m]) > 0
        labels: {severity: page}
        annotations: {summary: "Requests fail, or the disk is full."}
      - alert: BriskTaskFailing
        expr: increase(brisk_task_failures_total[15m]) > 0
        labels: {severity: ticket}
        annotations: {summary: "Background work fails."}
      - alert: BriskPanicked
        expr: increase(brisk_panics_total[15m]) > 0
        labels: {severity: ticket}
        annotations: {summary: "Some work has panicked, and was tried again. The log has the stack."}
      - alert: BriskReloadFailed
        expr: brisk_config_reload_failing == 1
        labels: {severity: ticket}
        annotations: {summary: "The config was not reloaded, and a restart may fail. The log says why."}
      - alert: BriskClockJumped
        expr: max_over_time(brisk_clock_jump_seconds[1h]) > 60 or min_over_time(brisk_clock_jump_seconds[1h]) < -60
        labels: {severity: page}
        annotations: {summary: "The system's clock has jumped. If it is still wrong, correct it within a day."}
      - alert: BriskCertificateExpiring
        expr: brisk_certificate_expiry_timestamp_seconds > 0 and brisk_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "The HTTPS certificate ends within a week. With tls.cert, replace it and send SIGHUP. With domain, the log says why it is not renewed."}
      - alert: BriskCertificateFailing
        expr: brisk_certificate_failing == 1
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "A name of domain has no certificate, or its renewal is overdue. The log says why."}
      - alert: BriskDataDamaged
        expr: brisk_damaged_total > 0
        labels: {severity: page}
        annotations: {summary: "Stored data was found damaged or missing."}
      - alert: BriskAuditDrift
        expr: brisk_audit_drift_ratio > brisk_audit_max_drift_ratio
        labels: {severity: ticket}
        annotations: {summary: "The lists differ from a count of the archive. See how with brisk audit, and correct them with brisk rebuild."}
      - alert: BriskNotAudited
        expr: brisk_audit_age_seconds > 2 * 86400
        labels: {severity: ticket}
        annotations: {summary: "The nightly audit has not finished for two days. The log says why."}
      - alert: BriskDroppingEvents
        expr: >
          sum without (reason) (increase(brisk_events_dropped_total[15m]))
          > 0.01 * increase(brisk_events_accepted_total[15m])
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "More than 1% of events are refused or late."}
      - alert: BriskCatalogNotRefreshed
        expr: brisk_catalog_refresh_failing == 1
        for: 30m
        labels: {severity: ticket}
        annotations: {summary: "The catalog's file or URL cannot be read."}
      - alert: BriskShopNotSynced
        expr: brisk_shop_sync_age_seconds > (brisk_shop_sync_every_seconds > 0) + 3600
        labels: {severity: ticket}
        annotations: {summary: "The connected shop has had no good sync for an hour. brisk shop says why."}
      - alert: BriskShopNotSorted
        expr: brisk_shop_push_failing == 1 and brisk_shop_sync_failing == 0
        for: 2h
        labels: {severity: ticket}
        annotations: {summary: "A collection's order or the badges cannot be written to the shop. brisk shop says why."}
      - alert: BriskCurrencyWithoutRate
        expr: brisk_unrated_currencies > 0
        labels: {severity: ticket}
        annotations: {summary: "Some revenue counts as nothing, or a board is held for want of rates."}
  - name: brisk-sales
    rules:
      - alert: BriskSaleDiverged
        expr: brisk_sale_divergence > 0
        labels: {severity: page}
        annotations: {summary: "A sale's counters differ from its holds, and it is paused."}
      - alert: BriskSaleFailing
        expr: max_over_time(brisk_sale_failing[1m]) == 1
        labels: {severity: page}
        annotations: {summary: "A sale's store fails."}
      - alert: BriskSaleUnreadable
        expr: brisk_sale_unreadable == 1
        labels: {severity: page}
        annotations: {summary: "A sale's stored data cannot be read."}
      - alert: BriskSaleUnreconciled
        expr: brisk_sale_unreconciled == 1
        labels: {severity: page}
        annotations: {summary: "A sale was restored from a backup, and sells nothing until it is reconciled."}
      - alert: BriskSalePaused
        expr: brisk_sale_paused == 1
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "A sale has been paused for ten minutes."}
      - alert: BriskNewAccountSurge
        expr: >
          increase(brisk_sale_new_accounts_total[5m]) > 100
          and increase(brisk_sale_new_accounts_total[5m]) > 0.2 * increase(brisk_sale_passes_total[5m])
        labels: {severity: page}
        annotations: {summary: "Many new accounts ask for passes."}
      - alert: BriskShedding
        expr: rate(brisk_http_refusals_total{code=~"overloaded|unavailable"}[2m]) > 1
        for: 1m
        labels: {severity: page}
        annotations: {summary: "Requests are refused with 503."}
      - alert: BriskRefundRequired
        expr: increase(brisk_sale_refunds_required_total[15m]) > 0
        labels: {severity: ticket}
        annotations: {summary: "A payment got no unit, and must be given back."}
      - alert: BriskStripeFailing
        expr: increase(brisk_stripe_failures_total[2m]) > 0
        for: 3m
        labels: {severity: page}
        annotations: {summary: "Steps with Stripe, or with a connected shop's checkout, keep failing."}
      - alert: BriskOutboxStuck
        expr: delta(brisk_outbox_messages{state="failed", queue!~".*_mail"}[1h]) > 0 or min_over_time(brisk_outbox_messages{state="pending", queue!~".*_mail"}[10m]) > 0
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "Webhooks, or purchases for the lists, are not delivered."}
      - alert: BriskMailFailing
        expr: rate(brisk_mail_failures_total[10m]) > rate(brisk_mail_sent_total[10m])
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Most attempts to send a sale's mail fail."}

  - name: brisk-cluster
    rules:
      - alert: BriskNoAllocator
        expr: brisk_allocator == 0 unless on (job) brisk_allocator == 1
        for: 30s
        labels: {severity: page}
        annotations: {summary: "No server is making holds or sending webhooks. Start one with the role allocator, or check PostgreSQL."}
      - alert: BriskNoRanker
        expr: count by (job) (brisk_cluster_shards) unless on (job) brisk_leader == 1
        for: 1m
        labels: {severity: page}
        annotations: {summary: "No server is making runs. Start one with the role ranker, or check PostgreSQL."}
      - alert: BriskNoCounter
        expr: sum by (job) (brisk_shards) < max by (job) (brisk_cluster_shards)
        for: 1m
        labels: {severity: page}
        annotations: {summary: "Some shards are not being counted. Start a server with the role counter, or check Kafka and PostgreSQL."}
      - alert: BriskBoardsDiffer
        expr: min by (job) (brisk_boards_digest) != max by (job) (brisk_boards_digest)
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "The servers have different boards or regions. brisk doctor names them."}
      - alert: BriskPostgresAway
        expr: brisk_postgres_up == 0
        for: 30s
        labels: {severity: page}
        annotations: {summary: "No PostgreSQL takes this server's writes, so sales are paused and no run is made. Its log says whether the database is read-only or cannot be reached."}
      - alert: BriskValkeyAway
        expr: brisk_valkey_up == 0
        for: 30s
        labels: {severity: ticket}
        annotations: {summary: "Valkey is being done without, so entries go straight to PostgreSQL and limits are each server's own."}
      - alert: BriskTopicFailing
        expr: brisk_topic_failing == 1
        for: 2m
        labels: {severity: ticket}
        annotations: {summary: "The shop's topic is not being read. The log says why."}
      - alert: BriskDeadLetters
        expr: increase(brisk_topic_dead_letters_total[10m]) > 0
        labels: {severity: ticket}
        annotations: {summary: "Messages of the shop's topic cannot be read. brisk dead-letters lists them, with the reasons."}
      - alert: BriskTopicExpired
        # A server mostly finds the loss as it starts, so the counter may be above 0 when it is first scraped.
        expr: >-
          increase(brisk_topic_expired_messages_total[1h]) > 0
          or (brisk_topic_expired_messages_total > 0 unless brisk_topic_expired_messages_total offset 1h)
        labels: {severity: ticket}
        annotations: {summary: "Messages of the shop's topic expired before they were read. Import the orders of that time; brisk doctor says more."}
