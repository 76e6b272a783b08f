# Example rules for Prometheus. Every web process gives the same figures, so the rules take `max` and never `sum`.
groups:
  - name: secondkey
    rules:
      - alert: SecondkeyDown
        expr: up{job="secondkey"} == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: A web process does not answer, or has lost its database.

      - alert: SecondkeyNotSweeping
        expr: max by (job) (secondkey_sweep_age_seconds) > 30
        for: 1m
        labels: {severity: page}
        annotations:
          summary: No worker runs, or the database cannot be written. /readyz gives the cause.

      - alert: SecondkeyTimersLate
        expr: max by (job) (secondkey_sweep_lag_seconds) > 60
        for: 2m
        labels: {severity: ticket}
        annotations:
          summary: Reminders and escalations are late. Look in the log for a card that cannot be brought up to date.

      - alert: SecondkeyAuditChainBehind
        expr: max by (job) (secondkey_unchained_oldest_seconds) > 120
        for: 2m
        labels: {severity: page}
        annotations:
          summary: Events are not reaching the audit chain, and nobody is told of them.

      - alert: SecondkeyOutboxStuck
        expr: max by (job, channel) (secondkey_outbox_oldest_seconds) > 1800
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: A message by {{ $labels.channel }} has waited for half an hour.

      - alert: SecondkeyCardUnanswered
        expr: max by (job) (secondkey_oldest_wait_seconds{status="requires_approval"}) > 7200
        labels: {severity: ticket}
        annotations:
          summary: An agent has waited two hours for a decision.

      - alert: SecondkeyEffectUnknown
        expr: max by (job) (secondkey_unknown_effects) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Nobody knows whether an action took effect. Someone must look, and record it on the card.

      - alert: SecondkeyStopped
        expr: max by (job) (secondkey_stop_switches) > 0
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: A stop switch has been on for an hour.

      - alert: SecondkeyManyRejections
        expr: max by (job) (increase(secondkey_decisions_total{kind="reject"}[1h])) > 20
        labels: {severity: ticket}
        annotations:
          summary: Reviewers rejected more than 20 cards in an hour.
