# Copy this to .github/workflows/mcp-chat.yml, and add ANTHROPIC_API_KEY to the repository's secrets.
# It expects mcp-chat among the project's devDependencies. Add whatever builds your server after `npm ci`.
name: MCP tests

on:
  pull_request:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # This needs no key, so it also runs for pull requests from forks.
  replay:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci
      # Add --strict to fail on stale recordings too.
      - run: npx --no-install mcp-chat test --markdown | tee -a "$GITHUB_STEP_SUMMARY"
        shell: bash

  live:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci
      - run: >-
          npx --no-install mcp-chat test --live --markdown --html reports/mcp-chat.html --junit reports/mcp-chat.xml
          | tee -a "$GITHUB_STEP_SUMMARY"
        shell: bash
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: mcp-chat-reports
          path: reports/
