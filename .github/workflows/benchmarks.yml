name: Benchmarks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  asv:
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
