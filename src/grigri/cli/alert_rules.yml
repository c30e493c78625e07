# Prometheus alerting rules for grigri, as printed by `grigri alert-rules`.
#
# Scrape each controller as one job whose name starts with "grigri". All of its nodes serve the same
# series for its models, so the rules drop `instance`, and one fault is one alert.
groups:
  - name: grigri-models
    rules:
      - alert: GrigriHookFailed
        expr: max without (instance) (grigri_cause{cause="hook-failed"})
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: >-
            The {{ $labels.hook }} hook of {{ $labels.unit }} failed
            in model {{ $labels.owner }}/{{ $labels.model }}
          description: >-
            Run 'grigri why -m {{ $labels.owner }}/{{ $labels.model }} {{ $labels.unit }}'
            for its output and the cure.

      - alert: GrigriRolloutFailed
        expr: max without (instance) (grigri_cause{cause="rollout-failed"})
        labels: {severity: critical}
        annotations:
          summary: >-
            The rollout of {{ $labels.application }} in model {{ $labels.owner }}/{{ $labels.model }}
            has stopped at a failure
          description: &rollout >-
            Run 'grigri why -m {{ $labels.owner }}/{{ $labels.model }} {{ $labels.application }}'
            for how far it came, and how to go on.

      - alert: GrigriRolloutPaused
        expr: max without (instance) (grigri_cause{cause="rollout-paused"})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            The rollout of {{ $labels.application }} in model {{ $labels.owner }}/{{ $labels.model }}
            is still paused
          description: *rollout

      - alert: GrigriRolloutSlow
        expr: max without (instance) (grigri_cause{cause="rollout-running"})
        for: 4h
        labels: {severity: warning}
        annotations:
          summary: >-
            The rollout of {{ $labels.application }} in model {{ $labels.owner }}/{{ $labels.model }}
            is still under way
          description: *rollout

      - alert: GrigriRolledBack
        expr: max without (instance) (grigri_rollout_seconds{state="rolled-back"}) < 3600
        labels: {severity: warning}
        annotations:
          summary: >-
            The rollout of {{ $labels.application }} in model {{ $labels.owner }}/{{ $labels.model }}
            failed, and was rolled back
          description: >-
            Run 'grigri history -m {{ $labels.owner }}/{{ $labels.model }}' for the cause.

      - alert: GrigriError
        expr: max without (instance) (grigri_cause{severity="error", cause!~"hook-failed|rollout-failed"})
        for: 2m
        labels: {severity: critical}
        annotations: &cause
          summary: >-
            {{ $labels.cause }}: {{ $labels.kind }} {{ $labels.entity }}
            in model {{ $labels.owner }}/{{ $labels.model }}
          description: >-
            Run 'grigri why -m {{ $labels.owner }}/{{ $labels.model }}' for details and the cure.

      - alert: GrigriBlocked
        expr: max without (instance) (grigri_cause{severity="blocked", cause!="rollout-paused"})
        for: 10m
        labels: {severity: warning}
        annotations: *cause

      - alert: GrigriWarning
        expr: max without (instance) (grigri_cause{severity="warning"})
        for: 10m
        labels: {severity: warning}
        annotations: *cause

      - alert: GrigriStuck
        expr: max without (instance) (grigri_cause{severity="waiting", cause!="rollout-running"})
        for: 30m
        labels: {severity: warning}
        annotations: *cause

      - alert: GrigriModelUnreadable
        expr: max without (instance) (grigri_model_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Faults in model {{ $labels.owner }}/{{ $labels.model }} raise no alerts
          description: The controller cannot find the model's causes. Its log says why.

      - alert: GrigriModelsHidden
        expr: max without (instance) (grigri_models_hidden) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Prometheus may not read {{ $value }} of the models, so they raise no alerts
          description: Run 'grigri grant USER read MODEL' for the user who scrapes.

  - name: grigri-controller
    rules:
      - alert: GrigriControllerDown
        expr: max without (instance) (up{job=~"grigri.*"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No node of {{ $labels.job }} can be scraped
          description: The controller or its database is down, or it refuses the user who scrapes.

      - alert: GrigriNodeDown
        expr: up{job=~"grigri.*"} == 0 and ignoring (instance) max without (instance) (up) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.instance }} of {{ $labels.job }} cannot be scraped
          description: Run 'grigri why -m controller'.

      - alert: GrigriDatabaseDown
        expr: grigri_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Node {{ $labels.instance }} of {{ $labels.job }} cannot read its database
          description: The controller's log has the cause.

      - alert: GrigriDiskNearlyFull
        expr: grigri_database_free_bytes < 2^30
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The database of {{ $labels.job }} has {{ $value | humanize1024 }}B of disk left
          description: Free some space. On a full disk, every change fails.
