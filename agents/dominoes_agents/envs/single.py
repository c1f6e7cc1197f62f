from dominoes_agents.envs.gym import DominoesGymEnv

__all__ = ["DominoesGymEnv"]
