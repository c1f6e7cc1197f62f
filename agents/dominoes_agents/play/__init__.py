"""Compiled loops that play whole matches and rollouts."""
