"""This package is the browser table of `dominoes-rl play`: a local server and its page.

The page is made of the ES modules in `static/`, with no build step. `screens.js` says how to add a
screen. `pytest tests/web` drives the page in Chromium, found on `PATH` or named by `CHROMIUM`.
Without Chromium those tests are skipped, or fail if `CI` is set. One match also runs in Firefox if
`firefox` and `geckodriver` are on `PATH`.
"""
