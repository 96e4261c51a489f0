name: Canary

on:
  schedule:
    # NCBI asks that scripts run at night, US Eastern time.
    - cron: "23 6 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: canary

jobs:
  canary:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      LABHOST_FLAGS: stage10,kegg
      LABHOST_DATA_DIR: /tmp/labhost-canary
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          cache: npm
      - run: npm ci

      - name: Restore the history
        uses: actions/cache/restore@v4
        with:
          path: /tmp/labhost-canary/labhost.db*
          key: canary-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: canary-

      - name: Probe every connector
        env:
          NCBI_API_KEY: ${{ secrets.NCBI_API_KEY }}
          OPENALEX_API_KEY: ${{ secrets.OPENALEX_API_KEY }}
          OPENFDA_API_KEY: ${{ secrets.OPENFDA_API_KEY }}
        run: |
          status=0
          node dist/cli/main.js canary --junit canary.xml > canary.txt || status=$?
          cat canary.txt
          sed 's/^/    /' canary.txt >> "$GITHUB_STEP_SUMMARY"
          if grep -Eq '^\S+ +degraded' canary.txt; then echo '::warning::A connector lost an expected path.'; fi
          # An outage is not ours to fix, so it warns and does not fail the run.
          if [ "$status" = 3 ]; then echo '::warning::An upstream was unreachable.'; status=0; fi
          exit "$status"

      - name: Save the history
        if: ${{ !cancelled() }}
        uses: actions/cache/save@v4
        with:
          path: /tmp/labhost-canary/labhost.db*
          key: canary-${{ github.run_id }}-${{ github.run_attempt }}

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: canary
          path: canary.*
