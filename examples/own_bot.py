"""Your own bot in the arena. From this folder: dominoes-rl evaluate own_bot:Heaviest"""

from dominoes_env import DRAW, View, decode_play
from dominoes_training import evaluate


class Heaviest:
    """Plays the tile with the most pips."""

    def act(self, view: View) -> int:
        if view.legal_actions[0] <= DRAW:  # it must draw or pass
            return view.legal_actions[0]
        return max(view.legal_actions, key=lambda action: sum(decode_play(action)[0]))


if __name__ == "__main__":
    for result in evaluate(Heaviest(), against=["casual", "master"], matches=300).results:
        low, high = result.ci95
        print(f"against {result.opponent}: {result.win_rate:.1%} ({low:.1%} to {high:.1%})")
