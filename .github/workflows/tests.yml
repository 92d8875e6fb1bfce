name: Tests

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # Lint, types, a student's install, and `python course.py test --everything`.
  everything:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/cache@v5
        with:
          path: ~/.cache/huggingface/hub
          key: checkpoints-${{ hashFiles('lecture_lib/commands/download.py') }}
      - run: bash .ci/run
      - run: bash .ci/run -m exhaustive
        if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'

  # The README's command, and the slow tests, on the other systems.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python course.py test
      - run: python course.py test -m slow
