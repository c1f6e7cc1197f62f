"""Moved to `specs`."""

from dominoes_agents.loaders.specs import Opponents, load_lineups

__all__ = ["Opponents", "load_lineups"]
