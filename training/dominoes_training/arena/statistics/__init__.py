"""From matches won to intervals, ratings and verdicts."""
