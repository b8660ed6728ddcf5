name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container:
      image: node:24-bookworm # Debian 12, with the Node that the client tests need
      options: --privileged --init # the tests make namespaces
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: .ci/run
