# Tests, builds the book strictly, keeps the report, and publishes the default branch.
# To publish, set the repository's Pages source to "GitHub Actions".
name: Book

on:
  push:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: actions/cache@v4
        with:
          path: ~/.cache/tddl_nb
          key: data-${{ hashFiles('tddl_nb/datasets/sources.toml') }}
          restore-keys: data-
      - run: make lint
      - run: .venv/bin/tddl-nb fetch
      - run: make test
      - run: make book OPTIONS=--strict
      - name: Keep the report, above all when a claim has failed
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: reproducibility-report
          path: |
            _build/html/report.json
            _build/html/chapters/report.html
            _build/html/_static
      - uses: actions/upload-pages-artifact@v3
        with:
          path: _build/html

  publish:
    if: github.event_name != 'pull_request' && github.ref_name == github.event.repository.default_branch
    needs: build
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
