"""A round from a real table, as entered on the analysis board. The server keeps none of it."""

import re
from collections.abc import Mapping
from dataclasses import replace

from pydantic import BaseModel, ConfigDict, StrictBool, StrictInt

from dominoes_env import DRAW, InputError, Rules, View, action_name, decode_play
from dominoes_env.actions import MAX_ACTIONS, Tile, as_action, as_tile, tile_name
from dominoes_env.checks.values import pick, whole
from dominoes_env.positions.typed import MAX_SCORE
from dominoes_env.positions.view import conceivable_actions, round_is_over, unseen_tiles
from dominoes_training.web.frames import Json, move, seen_frame
from dominoes_training.web.games import Offer
from dominoes_training.web.match import HUMAN, Player


class ImpossibleEntry(InputError):
    """A round that cannot have happened.

    `sound` counts the `moves` and `tiles` of its longest start that can, or is None for a bad deal.
    """

    def __init__(self, message: str, sound: dict[str, int] | None) -> None:
        super().__init__(message)
        self.sound = sound


class EnteredRound(BaseModel):
    """What the analysis board sends. The person is seat 0.

    `opener`, `after_tie` and `leader` are as for `View.from_moves`.
    """

    model_config = ConfigDict(extra="forbid")

    preset: str  # the id of a game on offer
    target: StrictInt
    tiles: list[tuple[StrictInt, StrictInt]]  # all that came to the person: dealt, then drawn
    moves: list[StrictInt] = []  # action ids
    opener: StrictInt = 0
    scores: list[StrictInt] | None = None  # of each side, before the round
    round: StrictInt | None = None  # how many came before; by default 1 after a score or a tie
    after_tie: StrictBool = False
    leader: StrictInt | None = None
    first_opening: str | None = None  # by default that of the game

    def rules(self, games: Mapping[str, Offer]) -> Rules:
        """Those of its game among `games`, as changed here. Raises `InputError` for bad ones."""
        rules = games[pick("preset", self.preset, games)].rules
        first_opening = self.first_opening or rules.first_opening
        return replace(rules, target_score=self.target, first_opening=first_opening)

    def view(self, rules: Rules) -> View:
        """The person's view after the moves.

        Raises `ImpossibleEntry`, in the words of the page, or `InputError` for malformed fields.
        """
        self._check_fields(rules)
        try:
            return self._view(rules)
        except InputError as error:
            raise self._first_fault(rules) or error from None

    def frame(self, rules: Rules) -> Json:
        """The frame after the moves. Raises as `view`.

        Its `legal` has all that can be entered next, such as each tile that may have been drawn.
        `ruled_out` says whether the moves so far leave out something that would fit.
        """
        view = self.view(rules)
        shown = seen_frame(view, [Player(label, "", label) for label in _labels(rules)])
        shown |= {"ruled_out": False, "ending": None}
        if round_is_over(view):
            return shown | {"turn": None, "ends": {}, "count": None, "ending": _ending(view)}
        if view.turn != HUMAN:
            fitting = [move(action) for action in conceivable_actions(view)]
        elif view.legal_actions == (DRAW,):
            fitting = [move(DRAW) | {"tile": tile} for tile in unseen_tiles(view)]
        else:
            return shown
        # Whether a seat can hold a tile does not depend on the end that it goes to.
        one_each = {each.get("tile"): each for each in fitting}
        possible = {tile for tile, each in one_each.items() if self._may_follow(rules, each)}
        legal = [each for each in fitting if each.get("tile") in possible]
        return shown | {"legal": legal, "ruled_out": legal != fitting}

    def _check_fields(self, rules: Rules) -> None:
        tiles = [as_tile(tile) for tile in self.tiles]
        for tile in tiles:
            if tile not in rules.tiles:
                raise InputError(f"{tile_name(tile)} is not in this game's set.")
            if tiles.count(tile) > 1:
                raise InputError(f"{tile_name(tile)} is among your tiles twice.")
        for action in self.moves:
            as_action(action, MAX_ACTIONS)
        whole("opener", self.opener, 0, rules.players - 1)
        if self.scores is not None and len(self.scores) != rules.sides:
            raise InputError(f"This game keeps {rules.sides} scores, not {len(self.scores)}.")
        for score in self.scores or ():
            if whole("A score", score, 0, MAX_SCORE) >= rules.target_score:
                raise InputError(f"A score of {score} has already won a match to {self.target}.")

    def _view(self, rules: Rules) -> View:
        tiles = [as_tile(tile) for tile in self.tiles]
        played = {_tile_of(action) for action in self.moves}
        hand = [tile for tile in tiles if tile not in played]
        before = self.scores or [0] * rules.sides
        number = int(any(before) or self.after_tie) if self.round is None else self.round

        def with_scores(scores: list[int] | None) -> View:
            return View.from_moves(
                rules, hand, self.moves, HUMAN, self.opener, scores, number,
                leader=self.leader, after_tie=self.after_tie,
            )  # fmt: skip

        view = with_scores(None)  # which has what this round's plays scored, in Fives
        for seat, action in view.history:
            if action > DRAW and (seat == HUMAN) != (_tile_of(action) in tiles):
                raise InputError("Your tiles are not those that you played.")
        if any(before):
            view = with_scores([score + view.scores[side] for side, score in enumerate(before)])
        return view

    def _may_follow(self, rules: Rules, following: Json) -> bool:
        drawn = [following["tile"]] if following["action"] == DRAW and "tile" in following else []
        longer = {"moves": [*self.moves, following["action"]], "tiles": [*self.tiles, *drawn]}
        try:
            self.model_copy(update=longer)._view(rules)
        except InputError:
            return False
        return True

    def _first_fault(self, rules: Rules) -> ImpossibleEntry | None:
        """Enter the round again move by move, as the person did, until one cannot be."""
        labels, held = _labels(rules), rules.hand_size

        def after(moves: int) -> View:
            start = {"moves": self.moves[:moves], "tiles": self.tiles[:held]}
            return self.model_copy(update=start)._view(rules)

        try:
            view = after(0)
        except InputError as error:
            return ImpossibleEntry(_reworded(str(error), labels), None)
        for number, action in enumerate(self.moves, 1):
            sound = {"moves": number - 1, "tiles": held}
            held += view.turn == HUMAN and action == DRAW
            try:
                _require_own_hand_to_allow(view, action)
                view = after(number)
            except InputError as error:
                who = "" if round_is_over(view) else f"{labels[view.turn]}: "
                cause = _reworded(re.sub(rf"^Move {number} \(.*?\): ", "", str(error)), labels)
                message = f"Move {number} ({who}{action_name(action)}) cannot be. {cause}"
                return ImpossibleEntry(message, sound)
        return None


def _labels(rules: Rules) -> list[str]:
    others = [f"Seat {seat}" for seat in range(1, rules.players)]
    return ["You", *(others if rules.players > 2 else ["Rival"])]


def _tile_of(action: int) -> Tile | None:
    return decode_play(action)[0] if action > DRAW else None


def _require_own_hand_to_allow(view: View, action: int) -> None:
    if round_is_over(view):
        raise InputError("The round was over by then.")
    tile = _tile_of(action)
    if tile and (view.turn == HUMAN) != (tile in view.hand):
        whose = "not among" if view.turn == HUMAN else "one of"
        raise InputError(f"{tile_name(tile)} is {whose} the tiles that you held then.")
    if not tile and view.legal_actions and (fits := _tile_of(view.legal_actions[0])):
        raise InputError(f"You held {tile_name(fits)}, which fits, and so had to play.")


def _reworded(message: str, labels: list[str]) -> str:
    """A message of `View.from_moves`, with the page's names for seats and settings."""
    message = re.sub(r"\b[Ss]eat (\d)\b", lambda seat: labels[int(seat[1])], message)
    for theirs, ours in _PAGE_WORDS.items():
        message = re.sub(theirs, ours, message)
    return message[0].upper() + message[1:]


_PAGE_WORDS = {
    r"You holds": "You hold",
    r"(?<=[a-z,:] )You\b": "you",
    r"its tiles\. Give that seat as the opener": "your tiles. Change “Who opens”",
    r"the draw_limit is (\d+) in a turn": r"a turn allows no more than \1 to be drawn",
    r"[^.]*first_opening.*": " If any tile could open, say so under “First round opens with”.",
}


def _ending(view: View) -> Json:
    """How a round ended, as far as the person can tell. Hidden pips decide a blocked one."""
    seat, _ = view.history[-1]
    won_match = max(view.scores) >= view.rules.target_score
    known = won_match or view.hand_sizes[seat] == 0
    return {"winner": seat if known else None, "match": won_match, "pips": sum(map(sum, view.hand))}
