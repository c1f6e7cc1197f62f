"""Evaluation by duplicate play: win rates, ratings, sequential tests and match records."""
