name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    container:
      image: node:24-bookworm # Debian 12, with the Node that the client tests need
      options: --privileged --init # the tests make namespaces
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2 # which installs actionlint, and other versions of nghttp2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/run

  ubuntu:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: scripts/demo
      - name: Install the package, and its AppArmor profile
        run: |
          scripts/package deb
          sudo apt-get install --yes ./build-package/stile_*.deb
          stile doctor --apparmor | sudo tee /etc/apparmor.d/stile
          sudo apparmor_parser -r /etc/apparmor.d/stile
      - run: stile doctor
      - run: scripts/demo --installed --run
      - name: Test
        run: | # the tests make namespaces of their own, which no profile covers
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          scripts/test

  fedora:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    container:
      image: fedora:latest
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: scripts/demo
      - run: build-release/stile doctor
      - run: scripts/demo --run
