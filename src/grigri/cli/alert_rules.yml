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

      - alert: GrigriError
        expr: max without (instance) (grigri_cause{severity="error", cause!="hook-failed"})
        for: 2m
        labels: {severity: critical}
        annotations: &cause
          summary: >-
            {{ $labels.cause }}: {{ $labels.kind }} {{ $labels.entity }}
            in model {{ $labels.owner }}/{{ $labels.model }}
          description: >-
            Run 'grigri why -m {{ $labels.owner }}/{{ $labels.model }}' for details and the cure.

      - alert: GrigriBlocked
        expr: max without (instance) (grigri_cause{severity="blocked"})
        for: 10m
        labels: {severity: warning}
        annotations: *cause

      - alert: GrigriWarning
        expr: max without (instance) (grigri_cause{severity="warning"})
        for: 10m
        labels: {severity: warning}
        annotations: *cause

      - alert: GrigriStuck
        expr: max without (instance) (grigri_cause{severity="waiting"})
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
