from dominoes_env.envs.batch import NO_ACTIONS, EpisodeBatch

__all__ = ["NO_ACTIONS", "EpisodeBatch"]
