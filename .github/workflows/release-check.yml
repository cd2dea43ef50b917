name: Release check

on:
  schedule:
    # Twice a week, since a cache that is unused for seven days is dropped.
    - cron: "17 3 * * 1,4"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  release-check:
    name: Features, packages, other tools, drivers and systems
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup component add clippy
      - uses: Swatinem/rust-cache@v2
      - run: .ci/install g++ libboost-dev ocl-icd-opencl-dev clang llvm
      - uses: mamba-org/setup-micromamba@v2
      - run: cargo xtask release-check
