# Publishes the bundles in reports/ on GitHub Pages. Copy it to .github/workflows/.
# The site leaves out the samples' pictures, names and values. Add --redact to leave out the
# weights' ranges and the scales too, or --with-samples if the samples may be public.
name: Quantscope reports

on:
  push:
    branches: [main]
    paths: ["reports/**"]
  workflow_dispatch:

permissions:
  contents: read
  pages: write
  id-token: write

concurrency:
  group: pages

jobs:
  publish:
    runs-on: ubuntu-24.04
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.QUANTSCOPE_REPOSITORY }}
          path: quantscope
      - uses: actions/cache@v4
        with:
          path: ~/.cache/quantscope
          key: quantscope-${{ hashFiles('quantscope/.dev/pins/*') }}
      - run: quantscope/dev build
      - run: quantscope/build/bin/quantscope report reports/*.qscope --format site -o site
      - uses: actions/upload-pages-artifact@v4
        with:
          path: site
      - id: deployment
        uses: actions/deploy-pages@v4
