"""Other libraries' methods as agents, for the scoreboard. `benchmarks/rows.py` measures them."""
