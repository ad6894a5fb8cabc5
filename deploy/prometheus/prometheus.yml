# For a Prometheus on the same machine as `make cluster` or Compose. With several API replicas, scrape each.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: wordsight
    static_configs:
      - targets: ["127.0.0.1:8000"]
