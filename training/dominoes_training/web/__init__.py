"""The browser table behind `dominoes-rl play`: a local server and the page that it serves."""
