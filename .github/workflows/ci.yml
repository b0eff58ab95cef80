name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: bash .ci/run

  install:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      matrix:
        python: ["3.12", "3.13"]
    steps:
      - uses: actions/checkout@v5
        with:
          # pip clones this checkout, so it should be whole.
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: make redis
      - run: PATH="$PATH:$PWD/.venv/bin" bash scripts/check-install.sh "git+file://$PWD@$(git rev-parse HEAD)"

  compose:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: docker compose up --build --wait --wait-timeout 300
      - run: echo "PCDIST_TEST_KEY=$(docker compose exec -T api cat /secret/key)" >> "$GITHUB_ENV"
      - run: sh scripts/get-minio.sh .tools .venv/bin
      - run: make test ARGS=tests/service
        env:
          PCDIST_TEST_URL: http://127.0.0.1:8000
      - if: failure()
        run: docker compose logs
      - if: always()
        run: docker compose down --volumes
