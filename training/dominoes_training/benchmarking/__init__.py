"""The benchmark: frozen tasks, one score for each, and a scoreboard. `results/` has its rows."""
