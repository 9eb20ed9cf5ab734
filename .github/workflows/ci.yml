name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - name: Allow the user namespaces that bubblewrap needs
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - run: cargo check --locked
