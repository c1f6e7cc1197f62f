from dominoes_env.envs.batch import share_out

__all__ = ["share_out"]
