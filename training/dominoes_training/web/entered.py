"""Check and show a round that was entered on the analysis board. The server stores none of it."""

from collections.abc import Mapping
from dataclasses import replace

from pydantic import BaseModel, ConfigDict, StrictBool, StrictInt

from dominoes_env import DRAW, InputError, Rules, View, decode_play
from dominoes_env.actions import MAX_ACTIONS, Tile, as_action, as_tile, tile_name, tile_names
from dominoes_env.checks.values import pick, whole
from dominoes_env.positions.typed import MAX_SCORE, PositionError, one_of
from dominoes_env.positions.view import conceivable_actions, round_is_over, unseen_tiles
from dominoes_env.render.text import plural
from dominoes_training.web.frames import Json, move, seen_frame
from dominoes_training.web.match import HUMAN, Player
from dominoes_training.web.refusals import Refusal
from dominoes_training.web.roster import Offer


class EnteredRound(BaseModel):
    """A round from a real table, as the analysis board sends it. The person is seat 0.

    `opener`, `after_tie` and `leader` are as for `View.from_moves`.
    """

    model_config = ConfigDict(extra="forbid")

    preset: str  # the id of a game on offer
    target: StrictInt
    tiles: list[tuple[StrictInt, StrictInt]]  # the person's dealt tiles, then the drawn ones
    moves: list[StrictInt] = []  # action ids
    opener: StrictInt = 0
    scores: list[StrictInt] | None = None  # of each side, before the round
    round: StrictInt | None = None  # how many came before; by default 1 after a score or a tie
    after_tie: StrictBool = False
    leader: StrictInt | None = None
    first_opening: str | None = None  # by default that of the game

    def rules(self, games: Mapping[str, Offer]) -> Rules:
        """Return the chosen game's rules, with this round's target and first opening."""
        rules = games[pick("preset", self.preset, games)].rules
        first_opening = self.first_opening or rules.first_opening
        return replace(rules, target_score=self.target, first_opening=first_opening)

    def view(self, rules: Rules) -> View:
        """Return the person's view after the moves, or raise `InputError` for a malformed field.

        An impossible round raises a `Refusal` in the page's words. Its `sound` counts the `moves`
        and `tiles` before the first impossible move, or is None if the deal itself is impossible.
        """
        self._check_fields(rules)
        try:
            view = self._view(rules)
        except InputError as error:
            raise self._first_impossible_move(rules) or error from None
        # A view does not say when each tile came, so the order of the draws needs its own check.
        if len(self.tiles) > rules.hand_size and (refusal := self._first_impossible_move(rules)):
            raise refusal
        return view

    def frame(self, rules: Rules) -> Json:
        """Return the frame after the moves. This raises the same errors as `view`.

        Its `legal` has all that can be entered next, such as each tile that may have been drawn.
        `ruled_out` says whether earlier moves rule out a tile that would otherwise fit.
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

        view = with_scores(None)  # in Fives, its scores are the points from this round's plays
        for seat, action in view.history:
            if action > DRAW and (seat == HUMAN) != (_tile_of(action) in tiles):
                raise InputError("Your tiles do not agree with the tiles that were played.")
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

    def _first_impossible_move(self, rules: Rules) -> Refusal | None:
        """Enter the round again move by move, and return the refusal of the first that fails."""
        labels, held = _labels(rules), rules.hand_size

        def after(moves: int) -> View:
            start = {"moves": self.moves[:moves], "tiles": self.tiles[:held]}
            return self.model_copy(update=start)._view(rules)

        try:
            view = after(0)
        except InputError as error:
            return Refusal(_cause(error, rules, []), sound=None)
        for number, action in enumerate(self.moves, 1):
            sound = {"moves": number - 1, "tiles": held}
            held += view.turn == HUMAN and action == DRAW
            try:
                _require_own_hand_to_allow(view, action)
                view = after(number)
            except InputError as error:
                who = "" if round_is_over(view) else f"{labels[view.turn]}: "
                cause = _cause(error, rules, self.moves[: number - 1])
                message = f"Move {number} ({who}{_name(self.moves, number)}) is impossible. {cause}"
                return Refusal(message, sound=sound)
        return None


def _labels(rules: Rules) -> list[str]:
    others = [f"Seat {seat}" for seat in range(1, rules.players)]
    return ["You", *(others if rules.players > 2 else ["Rival"])]


def _tile_of(action: int) -> Tile | None:
    return decode_play(action)[0] if action > DRAW else None


def _name(moves: list[int], number: int) -> str:
    """Name move `number`, counted from 1, as the page does: by the letter that marks its end."""
    shown = move(moves[number - 1])
    name = tile_name(shown["tile"]) if "tile" in shown else str(shown["kind"])
    return f"{name} on {shown['end'][0].upper()}" if "end" in shown and number > 1 else name


def _require_own_hand_to_allow(view: View, action: int) -> None:
    if round_is_over(view):
        raise InputError("The round was already over.")
    tile = _tile_of(action)
    if tile and (view.turn == HUMAN) != (tile in view.hand):
        whose = "not among" if view.turn == HUMAN else "one of"
        raise InputError(f"{tile_name(tile)} is {whose} the tiles that you held then.")
    if not tile and view.legal_actions and (fits := _tile_of(view.legal_actions[0])):
        raise InputError(f"You held {tile_name(fits)}, which fits, and so had to play.")


def _cause(error: InputError, rules: Rules, earlier: list[int]) -> str:
    """Word `error` as the page does. If it blames one of the `earlier` moves, name that move."""
    if not isinstance(error, PositionError):
        return str(error)
    who = _labels(rules)[error.seat or 0]
    text = {
        "hand-size": f"You must have {rules.hand_size} dealt tiles, and one more for each draw.",
        "viewer-must-open": f"{who} cannot open: you hold the best tile of the set.",
        "other-must-open": "You cannot open: another seat must hold one of "
        f"{tile_names(error.tiles)}, which outrank your tiles. Change “Who opens”.",
        "had-to-play": f"{who} must then have held {one_of(error.tiles)}, which fits, and so had "
        "to play.",
        "must-draw": f"{who} cannot pass while there are tiles to draw.",
        "draw-limit": f"A player may draw only {plural(rules.draw_limit, 'tile')} in one turn.",
    }.get(error.cause, error.reason)
    if error.move and error.move <= len(earlier):
        text = f"Move {error.move} ({_name(earlier, error.move)}): {text}"
    hint = " If your table lets any tile open, set “First round opens with”." if error.hint else ""
    return text[0].upper() + text[1:] + hint


def _ending(view: View) -> Json:
    """Say how the round ended. Hidden pips decide a blocked round, so its winner is None.

    No round scores more than `most`: all the pips that were not played, rounded up, and the bonus.
    """
    seat, _ = view.history[-1]
    won_match = max(view.scores) >= view.rules.target_score
    known = won_match or view.hand_sizes[seat] == 0
    pips = sum(map(sum, view.hand))
    most = pips + sum(map(sum, unseen_tiles(view))) + 4 + view.rules.capicua
    return {"winner": seat if known else None, "match": won_match, "pips": pips, "most": most}
