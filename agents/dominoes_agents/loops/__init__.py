"""Agents at play: whole matches, paired rollouts and best responses, each beside its kernel."""
