"""Training, the arena, the browser table and the command line.

Names load on first use, so that importing this package needs neither torch nor a compiled engine.
"""
