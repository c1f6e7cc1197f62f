"""PettingZoo's ordinary loop: Master plays one seat, and random moves the other."""

import dominoes_agents
import dominoes_env

env = dominoes_env.env("classic-duel", render_mode="ansi")
master = dominoes_agents.load("master")
env.reset(seed=1)
env.action_space("player_1").seed(1)

for agent in env.agent_iter():
    observation, reward, terminated, truncated, info = env.last()
    if terminated or truncated:
        print(f"{agent} ends with reward {reward}")
        env.step(None)
    elif agent == "player_0":
        env.step(master.act(env.view(agent)))
    else:
        env.step(env.action_space(agent).sample(observation["action_mask"]))

print(env.render())
