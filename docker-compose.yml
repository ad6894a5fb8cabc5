# The whole cluster on one machine. See docs/deployment.md.
name: wordsight

x-wordsight: &wordsight
  image: wordsight:local
  pull_policy: never
  init: true
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: [{ path: .env, required: false }]
  environment:
    WORDSIGHT_DATABASE_URL: postgresql://wordsight:${POSTGRES_PASSWORD:?set it in .env}@postgres/wordsight
    WORDSIGHT_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis/0
    WORDSIGHT_S3_ENDPOINT: http://s3:8333
    WORDSIGHT_S3_ACCESS_KEY: wordsight
    WORDSIGHT_S3_SECRET_KEY: ${S3_SECRET_KEY:?set it in .env}
    WORDSIGHT_API_KEY: ${WORDSIGHT_API_KEY:?set it in .env}
    WORDSIGHT_FLOWER_AUTH: admin:${FLOWER_PASSWORD:?set it in .env}
    WORDSIGHT_FLOWER_URL: http://127.0.0.1:5555
  # /tmp is on disk, since jobs unpack archives there.
  volumes: ["models:/data", /tmp]
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-health: &health
  interval: 10s
  timeout: 5s
  retries: 6
  start_period: 60s
  start_interval: 2s

services:
  migrate:
    <<: *wordsight
    build: { context: ., dockerfile: deploy/Dockerfile }
    command: [migrate]
    restart: on-failure:5
    depends_on:
      postgres: { condition: service_healthy }
      s3: { condition: service_healthy }

  api:
    <<: *wordsight
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz')"]

  worker:
    <<: *wordsight
    command: [worker, --alive-file, /tmp/alive]
    stop_grace_period: 30s
    deploy: { replicas: 2 }
    healthcheck:
      <<: *health
      test: [CMD-SHELL, find /tmp/alive -mmin -2 | grep -q .]

  flower:
    <<: *wordsight
    command: [flower, --host, 0.0.0.0, --port, "5555"]
    ports: ["127.0.0.1:5555:5555"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:5555/healthcheck')"]

  postgres:
    image: postgres:18
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: wordsight
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, wordsight]

  # Nothing in Redis needs to survive a restart. It must never evict, which would break the broker.
  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?set it in .env}", --save, "", --maxmemory-policy, noeviction]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      <<: *health
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

  # SeaweedFS's master, volume and filer ports ask for no key, so they stay inside the container.
  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -master.volumePreallocate=false
      - -volume.max=0
      - -filer
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
    stop_grace_period: 30s
    environment:
      AWS_ACCESS_KEY_ID: wordsight
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?set it in .env}
    volumes: ["s3:/data"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

volumes:
  models:
  postgres:
  s3:
