from dominoes_agents.envs.gym import DominoesVectorEnv

__all__ = ["DominoesVectorEnv"]
