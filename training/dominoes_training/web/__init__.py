"""The browser table behind `dominoes-rl play`: a local server and the page that it serves.

The page is the ES modules in `static/`, with no build step, and `screens.js` says how to add a
screen. `pytest tests/web` drives it in Chromium, found on `PATH` or named by `CHROMIUM`. Without it
those tests are skipped, or fail if `CI` is set. One match also runs in Firefox if `firefox` and
`geckodriver` are on `PATH`.
"""
