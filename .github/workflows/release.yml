name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # What runs inside the container, for hosts whose own clause cannot.
  guest:
    strategy:
      matrix:
        include:
          - { architecture: x86_64, runner: ubuntu-24.04 }
          - { architecture: aarch64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - run: shell/guest.sh "$RUNNER_TEMP/guest"
      - run: docker build --tag guest --file "$RUNNER_TEMP/guest/Containerfile" "$RUNNER_TEMP/guest"
      - run: docker run --rm guest cat /clause-guest >clause-guest-${{ matrix.architecture }}
      - uses: actions/upload-artifact@v6
        with:
          name: guest-${{ matrix.architecture }}
          path: clause-guest-*

  build:
    needs: guest
    strategy:
      matrix:
        # Static on Linux, so that one binary runs in any image.
        include:
          - { platform: linux-x86_64, target: x86_64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { platform: linux-aarch64, target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          - { platform: macos-x86_64, target: x86_64-apple-darwin, runner: macos-15-intel }
          - { platform: macos-aarch64, target: aarch64-apple-darwin, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    env:
      PLATFORM: ${{ matrix.platform }}
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install -y --no-remove musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >>"$GITHUB_ENV"
      - run: rustup target add "$TARGET"
      - run: cargo build --locked --release --target "$TARGET"
      - uses: actions/download-artifact@v7
        with:
          pattern: guest-*
          path: guests
          merge-multiple: true
      - run: shell/package.sh "target/$TARGET/release/clause" "$PLATFORM" release guests/*
      - name: Install it as a user would
        run: release/install.sh --release release --prefix "$RUNNER_TEMP/trial"
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$("$RUNNER_TEMP/trial/bin/clause" --version)" = "clause ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.platform }}
          path: release/clause-*

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          pattern: "{linux,macos}-*"
          path: release
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes shell/install.sh release/*
        env:
          GH_TOKEN: ${{ github.token }}
