name: Benchmarks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  compare:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install asv virtualenv && asv machine --yes
      - name: Compare with the first parent
        # Shared machines report identical code as changed, so a timing never fails the build.
        continue-on-error: true
        run: asv continuous --show-stderr --factor 1.3 HEAD^ HEAD
      - name: Show the comparison
        run: asv compare --split HEAD^ HEAD >> "$GITHUB_STEP_SUMMARY"

  track:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    concurrency: benchmark-results
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # Each runner has another host name, and asv draws a line per name.
      - run: python -m pip install asv virtualenv && asv machine --yes --machine github
      - name: Measure this commit, and keep the results
        run: |
          git config user.name "$GITHUB_ACTOR"
          git config user.email "$GITHUB_ACTOR@users.noreply.github.com"
          tools/track-benchmarks 'HEAD^!' --machine github || status=$?
          git push origin benchmark-results
          exit "${status:-0}"
      - uses: actions/upload-artifact@v4
        with:
          name: benchmark-graphs
          path: .asv/html
