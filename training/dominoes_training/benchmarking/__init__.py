"""Score agents on frozen tasks, and attack them. `results/` has the rows of the scoreboard."""
