"""A slow, obvious model of the game and of Smart and Master, to check the engine against.

It was written from the rules without sight of the engine and imports nothing from the project.
Keep it so: when the two disagree, docs/rules.md decides which one is wrong.
"""

from fractions import Fraction
from math import comb
from typing import NamedTuple

PASS, DRAW = 0, 1
LEFT, RIGHT = 0, 1


def tile_set(max_pip):
    """Every tile as (low, high), in the order of their indices."""
    return [(low, high) for high in range(max_pip + 1) for low in range(high + 1)]


EVERY_TILE = tile_set(9)


def play(tile, end):
    return 2 + 2 * EVERY_TILE.index(tile) + end


def tile_and_end(action):
    index, end = divmod(action - 2, 2)
    return EVERY_TILE[index], end


def pips(tiles):
    return sum(low + high for low, high in tiles)


def opening_rank(tile):
    """Doubles come before all else, then most pips, then the higher half."""
    low, high = tile
    return (low == high, low + high, high)


def extended(line, tile, end):
    """A new line with `tile` turned to fit at `end`."""
    if not line:
        return [tile]
    turned = (tile[1], tile[0])
    if end == LEFT:
        return [tile if tile[1] == line[0][0] else turned, *line]
    return [*line, tile if tile[0] == line[-1][1] else turned]


def ends_of(line):
    return (line[0][0], line[-1][1]) if line else None


class Outcome(NamedTuple):
    """How a round ended."""

    winner: int | None
    points: int
    blocked: bool
    opener: int
    hands: list
    line: list
    history: list


class Model:
    """One match.

    `rules` is anything with the fields of `Rules`. `deal_for(k)` gives round k's deal: anything
    with `hands` and `boneyard`.
    """

    def __init__(self, rules, deal_for):
        self.rules = rules
        self.deal_for = deal_for
        self.tiles = tile_set(rules.max_pip)
        self.seats = list(range(rules.players))
        self.scores = [0 for _ in self.seats]
        self.leader = 0
        self.winner = None
        self.round = 0
        self.start_round(free_opener=None)

    def start_round(self, free_opener):
        """Deal. `free_opener` may lead any tile; None makes the opening forced."""
        deal = self.deal_for(self.round)
        self.hands = [set(hand) for hand in deal.hands]
        self.boneyard = list(deal.boneyard)
        self.line = []
        self.history = []
        self.lacks = [set() for _ in self.seats]  # tiles that each seat is known to lack
        self.forced_tile = None
        self.opener = free_opener
        if free_opener is None:
            self.forced_tile = max(set().union(*self.hands), key=opening_rank)
            (self.opener,) = (s for s in self.seats if self.forced_tile in self.hands[s])
        self.turn = self.opener

    # Seats and sides

    def after(self, seat):
        return (seat + 1) % self.rules.players

    def side(self, seat):
        """The seats that share `seat`'s score."""
        if self.rules.teams:
            return (0, 2) if seat in (0, 2) else (1, 3)
        return (seat,)

    def own_tiles(self, seat):
        return [tile for s in self.side(seat) for tile in self.hands[s]]

    def rival_tiles(self, seat):
        return [tile for s in self.seats if s not in self.side(seat) for tile in self.hands[s]]

    # Play

    @property
    def ends(self):
        return ends_of(self.line)

    def matching(self, ends):
        return {tile for tile in self.tiles if ends[LEFT] in tile or ends[RIGHT] in tile}

    def legal_actions(self):
        if self.winner is not None:
            return []
        hand = self.hands[self.turn]
        if not self.line:
            choice = hand if self.forced_tile is None else [self.forced_tile]
            return sorted(play(tile, LEFT) for tile in choice)
        plays = [play(t, end) for t in hand for end in (LEFT, RIGHT) if self.ends[end] in t]
        if plays:
            return sorted(plays)
        return [DRAW] if self.rules.draw and self.boneyard else [PASS]

    def step(self, action):
        """Take a legal action. Returns the `Outcome` if it ends the round."""
        assert action in self.legal_actions()
        seat = self.turn
        self.history.append((seat, action))

        if action == DRAW:
            tile = self.boneyard.pop(0)
            self.hands[seat].add(tile)
            fitting = self.matching(self.ends)
            self.lacks[seat] = self.lacks[seat] | fitting if tile in fitting else fitting
            return None

        if action == PASS:
            self.lacks[seat] |= self.matching(self.ends)
            latest = [earlier for _, earlier in self.history[-len(self.seats) :]]
            if latest == [PASS for _ in self.seats]:
                return self.end_blocked()
        else:
            tile, end = tile_and_end(action)
            if tile == self.forced_tile:
                for lacks in self.lacks:
                    lacks |= {t for t in self.tiles if opening_rank(t) > opening_rank(tile)}
            self.hands[seat].remove(tile)
            self.line = extended(self.line, tile, end)
            if not self.hands[seat]:
                return self.end_round(seat, pips(self.rival_tiles(seat)), blocked=False)

        self.turn = self.after(seat)
        return None

    # Scoring

    def end_blocked(self):
        def lowest(seats, measure):
            return [s for s in seats if measure(s) == min(map(measure, seats))]

        from_leader = self.seats[self.leader :] + self.seats[: self.leader]
        best = lowest(from_leader, lambda s: pips(self.own_tiles(s)))
        if len({self.side(s) for s in best}) > 1:
            if self.rules.blocked_tie == "no-score":
                return self.end_round(None, 0, blocked=True)
            best = lowest(best, lambda s: len(self.own_tiles(s)))
        partners = [s for s in from_leader if s in self.side(best[0])]
        winner = lowest(partners, lambda s: pips(self.hands[s]))[0]

        points = pips(self.rival_tiles(winner))
        if self.rules.blocked_score == "difference":
            points = max(0, points - pips(self.own_tiles(winner)))
        return self.end_round(winner, points, blocked=True)

    def end_round(self, winner, points, blocked):
        outcome = Outcome(winner, points, blocked, self.opener, self.hands, self.line, self.history)
        if winner is not None:
            self.leader = winner
            for seat in self.side(winner):
                self.scores[seat] += points
            if self.scores[winner] >= self.rules.target_score:
                self.winner = winner
                return outcome
        self.round += 1
        openers = {"highest-double": None, "winner": winner, "rotate": self.after(self.opener)}
        self.start_round(openers[self.rules.opening])
        return outcome


# The bots. Values are exact, so plays of equal value really are level.


def after_play(model, action):
    """The tile, the hand after playing it, and every tile that then matches an end."""
    tile, end = tile_and_end(action)
    fitting = model.matching(ends_of(extended(model.line, tile, end)))
    return tile, model.hands[model.turn] - {tile}, fitting


def smart_value(model, action):
    tile, hand, fitting = after_play(model, action)
    return sum(tile) + Fraction(1, 10) * len(hand & fitting)


def master_value(model, action):
    tile, hand, fitting = after_play(model, action)
    laid = {(min(halves), max(halves)) for halves in model.line}
    unseen = set(model.tiles) - model.hands[model.turn] - laid

    next_seat = model.after(model.turn)
    candidates = unseen - model.lacks[next_seat]
    held = len(model.hands[next_seat])
    stuck = Fraction(comb(len(candidates - fitting), held), comb(len(candidates), held))

    return (
        Fraction(1, 2) * sum(tile)
        + 4 * (tile[0] == tile[1])
        + len(hand & fitting)
        + 2 * bool(hand & fitting)
        + len({number for kept in hand for number in kept})
        - Fraction(3, 10) * len(unseen & fitting)
        + 8 * stuck
    )


def best_action(model, value):
    """The legal action of highest value, and the lowest id among equals."""
    legal = model.legal_actions()
    if len(legal) == 1:
        return legal[0]
    return max(legal, key=lambda action: (value(model, action), -action))


def smart(model):
    return best_action(model, smart_value)


def master(model):
    return best_action(model, master_value)
