# This workflow has been checked with actionlint, but has not run on GitHub yet.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        script: [test, features, package, windows, web test, check-in-browser]
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --component clippy,rustfmt --target x86_64-pc-windows-msvc,aarch64-apple-darwin
      - run: scripts/install ocl-icd-opencl-dev
      - run: scripts/${{ matrix.script }}

  # These runners have no GPU, so they check that each feature compiles.
  others:
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --component clippy
      - run: scripts/features
