"""Seating agents and letting them play: whole matches, and rollouts to learn from."""
