from dominoes_env.render.picture import SHORTEST_REACH, Placed, pinwheel

__all__ = ["SHORTEST_REACH", "Placed", "pinwheel"]
