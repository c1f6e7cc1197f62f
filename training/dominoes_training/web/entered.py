"""A round from a real table, as entered on the analysis board. The server keeps none of it."""

from collections.abc import Mapping
from dataclasses import replace

from pydantic import BaseModel, ConfigDict, StrictInt

from dominoes_env import DRAW, InputError, View
from dominoes_env.actions import as_tile
from dominoes_env.checks.values import pick
from dominoes_env.positions.notation import read_moves
from dominoes_env.positions.view import conceivable_actions, round_is_over, unseen_tiles
from dominoes_training.web.frames import Json, move, seen_frame
from dominoes_training.web.games import Offer
from dominoes_training.web.match import HUMAN, Player


class EnteredRound(BaseModel):
    model_config = ConfigDict(extra="forbid")

    preset: str  # the id of a game on offer
    target: StrictInt
    tiles: list[tuple[StrictInt, StrictInt]]  # all that came to the person, dealt or drawn
    moves: list[StrictInt] = []
    opener: StrictInt = 0
    scores: list[StrictInt] | None = None  # of each side, before the round
    round: StrictInt = 0  # how many came before

    def view(self, games: Mapping[str, Offer]) -> View:
        rules = replace(games[pick("preset", self.preset, games)].rules, target_score=self.target)
        played = {each.tile for each in read_moves(self.moves)}
        hand = [tile for tile in map(as_tile, self.tiles) if tile not in played]

        def with_scores(scores: list[int] | None) -> View:
            return View.from_moves(rules, hand, self.moves, HUMAN, self.opener, scores, self.round)

        scoreless = with_scores(None)
        if self.scores is None:
            return scoreless
        if len(self.scores) != rules.sides:
            raise InputError(f"This game keeps {rules.sides} scores, not {len(self.scores)}.")
        made = scoreless.scores  # by this round's plays, in Fives
        return with_scores([before + made[side] for side, before in enumerate(self.scores)])


def entry_frame(view: View) -> Json:
    """Its `legal` has all that can be entered next, such as each tile that may have been drawn."""
    players = view.rules.players
    others = ["Rival"] if players == 2 else [f"Seat {seat}" for seat in range(1, players)]
    shown = seen_frame(view, [Player(label, "", label) for label in ("You", *others)])
    if round_is_over(view):
        return shown | {"turn": None}
    if view.turn != HUMAN:
        return shown | {"legal": [move(action) for action in conceivable_actions(view)]}
    if view.legal_actions == (DRAW,):
        return shown | {"legal": [move(DRAW) | {"tile": tile} for tile in unseen_tiles(view)]}
    return shown
