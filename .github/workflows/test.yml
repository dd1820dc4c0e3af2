name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: ${{ matrix.stage }}
    runs-on: ubuntu-latest
    # The tests' OpenCL drivers are Debian 12's. There is no nvcc, so CUDA is left out.
    container: debian:12
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        stage: [lint, c, sanitize, python]
    steps:
      # The scripts list their files with git, and without it the checkout is no repository.
      - name: Install git
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends ca-certificates git
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: scripts/test ${{ matrix.stage }}
