# `docker compose up` serves on 127.0.0.1:8000, and prints a link with the key. Settings go into a file .env: see
# docs/install.md.
name: pcdist

x-pcdist: &pcdist
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    redis:
      condition: service_healthy
  volumes:
    - secret:/secret:ro
    - files:/files
    # Only to see how full its disk is.
    - data:/redis:ro
  env_file:
    - path: .env
      required: false
  environment:
    PCDIST_API_KEYS: ${PCDIST_API_KEYS:-}
    PCDIST_ALLOW_UNAUTHENTICATED: ${PCDIST_ALLOW_UNAUTHENTICATED:-false}
    PCDIST_FILES_URL: ${PCDIST_FILES_URL:-/files}
    PCDIST_REDIS_DIR: /redis
    PUBLISHED_ON: ${PCDIST_HOST:-127.0.0.1}:${PCDIST_PORT:-8000}
  # Even 127.0.0.1 needs a key: before Docker Engine 28, hosts on the same switch reach a port that is published there.
  entrypoint:
    - sh
    - -ec
    - |
      export PCDIST_REDIS_URL="redis://:$$(cat /secret/password)@redis:6379/0"
      if [ -z "$$PCDIST_API_KEYS" ] && ! echo "$$PCDIST_ALLOW_UNAUTHENTICATED" | grep -qixE 'true|yes|on|[1ty]'; then
        PCDIST_API_KEYS=$$(cat /secret/key)
        if [ "$$1" = serve ]; then
          address=$$(echo "$$PUBLISHED_ON" | sed 's/^0\.0\.0\.0:/127.0.0.1:/')
          echo "Open http://$$address/#key=$$PCDIST_API_KEYS" >&2
        fi
      fi
      exec pcdist "$$@"
    - entrypoint

x-health: &health
  interval: 10s
  timeout: 5s
  retries: 3
  start_period: 3m

services:
  api:
    <<: *pcdist
    command: [serve, --host, 0.0.0.0, --port, "8000", --workers, "0"]
    ports:
      - "${PCDIST_HOST:-127.0.0.1}:${PCDIST_PORT:-8000}:8000"
    healthcheck:
      <<: *health
      test:
        - CMD
        - python
        - -c
        - import httpx; httpx.get("http://127.0.0.1:8000/readyz", trust_env=False).raise_for_status()

  # Each uses one core: `docker compose up --scale worker=8`.
  worker:
    <<: *pcdist
    command: [worker]
    deploy:
      replicas: 2
    healthcheck:
      <<: *health
      # A worker that is ready holds a subscription, so Redis must have one from this container's address.
      test:
        - CMD
        - python
        - -c
        - |
          import redis
          server = redis.Redis("redis", 6379, password=open("/secret/password").read())
          host = lambda client: client["addr"].rpartition(":")[0]
          assert host(server.client_info()) in map(host, server.client_list("pubsub"))

  redis:
    image: redis:7
    restart: unless-stopped
    stop_grace_period: 30s
    volumes:
      - data:/data
      - secret:/secret
    # The first start makes up the password and the API key. The image's own entry point then gives up root.
    entrypoint:
      - sh
      - -ec
      - |
        for secret in /secret/password /secret/key; do
          [ -s "$$secret" ] || od -An -N24 -tx1 /dev/urandom | tr -d ' \n' > "$$secret"
        done
        exec docker-entrypoint.sh redis-server --requirepass "$$(cat /secret/password)" "$$@"
      - entrypoint
    command: >-
      --appendonly yes --appendfsync always --save ""
      --maxmemory ${PCDIST_REDIS_MAX_BYTES:-2147483648} --maxmemory-policy noeviction
    healthcheck:
      <<: *health
      interval: 2s
      test: [CMD-SHELL, "REDISCLI_AUTH=$$(cat /secret/password) redis-cli ping | grep -q PONG"]

volumes:
  data:
  files:
  secret:
