# Every API replica reports the same queues, jobs and workers, so those are joined with max, not sum.
groups:
  - name: wordsight
    rules:
      - alert: WordsightApiDown
        expr: absent(wordsight_up)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No API replica answers at /metrics.
      - alert: WordsightPartAway
        expr: min by (part) (wordsight_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The API cannot reach its {{ $labels.part }}. Run `wordsight doctor`."
      - alert: WordsightQueueStalled
        expr: max by (queue) (wordsight_queue_depth) > 0 and max by (queue) (wordsight_chunks_running) == 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "Chunks wait in the {{ $labels.queue }} queue and no worker runs any."
      - alert: WordsightBacklog
        expr: max by (queue) (min_over_time(wordsight_queue_depth[1h])) > 1000 and max by (queue) (delta(wordsight_queue_depth[1h])) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.queue }} queue is long and still growing. Add workers."
      - alert: WordsightJobFailed
        expr: max(delta(wordsight_jobs{status="failed"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: A job failed. `wordsight jobs list` shows it.
      - alert: WordsightServerErrors
        expr: sum(rate(wordsight_http_requests_total{status=~"5.."}[5m])) / sum(rate(wordsight_http_requests_total[5m])) > 0.02
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Over 2% of requests end in a server error or are turned away as overload.
      - alert: WordsightSlowScores
        expr: histogram_quantile(0.99, sum by (route, le) (rate(wordsight_http_request_duration_seconds_bucket{route=~"/v1/(similarity|rerank|features)"}[5m]))) > 5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "One request in a hundred to {{ $labels.route }} takes over 5 seconds."
