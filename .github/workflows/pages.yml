# Publishes the book. In the repository's settings, set Pages' source to "GitHub Actions".
name: Publish the book

on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      profile:
        description: Where the pages come from
        type: choice
        options: [recorded, quick, full]
        default: recorded

permissions:
  contents: read

concurrency:
  group: pages
  cancel-in-progress: false

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: pip install --constraint constraints.txt ".[pages]"
      - run: pip install --constraint constraints.txt ".[intelex]"
        if: inputs.profile == 'quick' || inputs.profile == 'full'
      - run: svmlab book --profile "$PROFILE"
        env:
          PROFILE: ${{ inputs.profile || 'recorded' }}
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
