name: brownout
on: [push, pull_request]

jobs:
  brownout:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # Set the repository variable BROWNOUT_DEB to the URL at which you keep brownout's .deb package.
      - name: Install brownout
        env:
          BROWNOUT_DEB: ${{ vars.BROWNOUT_DEB }}
        run: |
          curl -fsSL "${BROWNOUT_DEB:?set the repository variable BROWNOUT_DEB}" -o "$RUNNER_TEMP/brownout.deb"
          dpkg-deb -x "$RUNNER_TEMP/brownout.deb" "$RUNNER_TEMP/brownout"
          echo "$RUNNER_TEMP/brownout/usr/bin" >> "$GITHUB_PATH"
      - run: brownout run scenarios/
      - if: always()
        # Bad input ends a run before it has a report.
        run: if [ -f brownout-report/summary.md ]; then cat brownout-report/summary.md >> "$GITHUB_STEP_SUMMARY"; fi
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: brownout-report
          path: brownout-report
          if-no-files-found: ignore
