"""A slow, obvious model of the game and of the baseline bots, to check the engine against.

It was written from the rules without sight of the engine and imports nothing from the project.
Keep it so: when the two disagree, docs/rules.md decides which one is wrong. For the bots, the
docstring of dominoes_agents/bots/scripted.py does.
"""

from fractions import Fraction
from math import comb
from typing import NamedTuple

PASS, DRAW = 0, 1
LEFT, RIGHT, UP, DOWN = 0, 1, 2, 3


def tile_set(max_pip):
    """Every tile as (low, high), in the order of their indices."""
    return [(low, high) for high in range(max_pip + 1) for low in range(high + 1)]


EVERY_TILE = tile_set(9)


def play(tile, end):
    if end in (UP, DOWN):
        return 112 + 2 * EVERY_TILE.index(tile) + (end - 2)
    return 2 + 2 * EVERY_TILE.index(tile) + end


PLAYS = {play(tile, end): (tile, end) for tile in EVERY_TILE for end in (LEFT, RIGHT, UP, DOWN)}


def pips(tiles):
    return sum(low + high for low, high in tiles)


def opening_rank(tile):
    """Doubles come before all else, then most pips, then the higher half."""
    low, high = tile
    return (low == high, low + high, high)


def is_double(tile):
    return tile[0] == tile[1]


class Table(NamedTuple):
    """The tiles laid so far. The line runs from left to right, and the arms run outwards."""

    rules: object
    line: tuple = ()
    up: tuple = ()
    down: tuple = ()
    spinner: tuple | None = None

    @property
    def ends(self):
        if not self.line:
            return None
        left, right = self.line[0][0], self.line[-1][1]
        if self.spinner not in self.line[1:-1]:
            return (left, right)
        up, down = ((self.spinner, *arm)[-1][1] for arm in (self.up, self.down))
        return (left, right, up, down)

    @property
    def tiles(self):
        return {(min(halves), max(halves)) for halves in self.line + self.up + self.down}

    def ends_for(self, tile):
        return [end for end, number in enumerate(self.ends) if number in tile]

    def with_tile(self, tile, end):
        """A new table with `tile` turned to fit at `end`."""
        rules, line, up, down, spinner = self
        if rules.spinner and spinner is None and is_double(tile):
            spinner = tile
        inner, outer = tile if not line or tile[0] == self.ends[end] else reversed(tile)
        if not line:
            line = (tile,)
        elif end == LEFT:
            line = ((outer, inner), *line)
        elif end == RIGHT:
            line = (*line, (inner, outer))
        elif end == UP:
            up = (*up, (inner, outer))
        else:
            down = (*down, (inner, outer))
        return Table(rules, line, up, down, spinner)

    @property
    def count(self):
        """The count of the ends, as in Fives."""
        if len(self.line) <= 1:
            return pips(self.line)
        tips = [self.line[0][::-1], self.line[-1], *self.up[-1:], *self.down[-1:]]
        return sum(inner + outer if inner == outer else outer for inner, outer in tips)

    @property
    def points(self):
        """What the play that made this table scores."""
        return self.count if self.rules.scoring == "fives" and self.count % 5 == 0 else 0


class Outcome(NamedTuple):
    """How a round ended."""

    winner: int | None
    points: int
    blocked: bool
    opener: int
    hands: list
    table: Table
    history: list
    play_points: list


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
        self.start_round(free_opener=0 if rules.first_opening == "any" else None)

    def start_round(self, free_opener):
        """Deal. `free_opener` may lead any tile; None makes the opening forced."""
        deal = self.deal_for(self.round)
        self.hands = [set(hand) for hand in deal.hands]
        self.boneyard = list(deal.boneyard)
        self.table = Table(self.rules)
        self.history = []
        self.play_points = []  # what each action of the history scored
        self.drawn = 0  # tiles drawn in this turn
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
        return self.table.ends

    def matching(self, ends):
        return {tile for tile in self.tiles if tile[0] in ends or tile[1] in ends}

    def may_draw(self):
        rules = self.rules
        within_limit = rules.draw_limit == 0 or self.drawn < rules.draw_limit
        return rules.draw and within_limit and len(self.boneyard) > rules.reserve

    def legal_actions(self):
        if self.winner is not None:
            return []
        hand = self.hands[self.turn]
        if not self.table.line:
            choice = hand if self.forced_tile is None else [self.forced_tile]
            return sorted(play(tile, LEFT) for tile in choice)
        plays = [play(tile, end) for tile in hand for end in self.table.ends_for(tile)]
        if plays:
            return sorted(plays)
        return [DRAW] if self.may_draw() else [PASS]

    def step(self, action):
        """Take a legal action. Returns the `Outcome` if it ends the round."""
        assert action in self.legal_actions()
        seat = self.turn
        self.history.append((seat, action))
        self.play_points.append(0)
        self.drawn = self.drawn + 1 if action == DRAW else 0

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
            tile, end = PLAYS[action]
            if tile == self.forced_tile:
                for lacks in self.lacks:
                    lacks |= {t for t in self.tiles if opening_rank(t) > opening_rank(tile)}
            self.hands[seat].remove(tile)
            left, right, *_ = self.ends or (None, None)
            self.table = self.table.with_tile(tile, end)
            self.play_points[-1] = self.table.points
            self.score(seat, self.table.points)
            if self.winner is not None:
                return self.end_round(seat, 0, blocked=False)
            if not self.hands[seat]:
                capicua = left != right and set(tile) == {left, right}
                points = self.worth(seat, blocked=False) + (self.rules.capicua if capicua else 0)
                return self.end_round(seat, points, blocked=False)

        self.turn = self.after(seat)
        return None

    # Scoring

    def score(self, seat, points):
        for partner in self.side(seat):
            self.scores[partner] += points
        if self.scores[seat] >= self.rules.target_score:
            self.winner = seat

    def worth(self, winner, blocked):
        """The points for the tiles that are left, before any bonus."""
        points, own = pips(self.rival_tiles(winner)), pips(self.own_tiles(winner))
        if self.rules.all_pips:
            points += own
        if blocked and self.rules.blocked_score == "difference":
            points = max(0, points - own)
        if self.rules.scoring == "fives":
            points = 5 * round(Fraction(points, 5))
        return points

    def end_blocked(self):
        def lowest(seats, measure):
            return [s for s in seats if measure(s) == min(map(measure, seats))]

        def compared(seat):
            return self.hands[seat] if self.rules.blocked_by == "hand" else self.own_tiles(seat)

        from_leader = self.seats[self.leader :] + self.seats[: self.leader]
        best = lowest(from_leader, lambda s: pips(compared(s)))
        if self.rules.blocked_tie == "fewer-tiles":
            best = lowest(best, lambda s: len(compared(s)))
        elif len({self.side(s) for s in best}) > 1:
            return self.end_round(None, 0, blocked=True)
        partners = [s for s in best if s in self.side(best[0])]
        winner = lowest(partners, lambda s: pips(self.hands[s]))[0]
        return self.end_round(winner, self.worth(winner, blocked=True), blocked=True)

    def end_round(self, winner, points, blocked):
        played = (self.opener, self.hands, self.table, self.history, self.play_points)
        outcome = Outcome(winner, points, blocked, *played)
        if winner is not None:
            self.leader = winner
            self.score(winner, points)
            if self.winner is not None:
                return outcome
        self.round += 1
        openers = {"highest-double": None, "winner": winner, "rotate": self.after(self.opener)}
        self.start_round(openers[self.rules.opening])
        return outcome


# The bots. Values are exact, so plays of equal value really are level.


def casual_chances(model):
    """The chance that Casual takes each legal action."""
    legal = model.legal_actions()
    if len(legal) == 1:
        return {legal[0]: Fraction(1)}
    tiles = [PLAYS[action][0] for action in legal]  # each once for every end that it fits
    return {a: Fraction(1, len(set(tiles)) * tiles.count(PLAYS[a][0])) for a in legal}


def after_play(model, action):
    """The tile, the table and hand after playing it, and every tile that then matches an end."""
    tile, end = PLAYS[action]
    table = model.table.with_tile(tile, end)
    return tile, table, model.hands[model.turn] - {tile}, model.matching(table.ends)


def most_points(table, tile):
    return max((table.with_tile(tile, end).points for end in table.ends_for(tile)), default=0)


def smart_value(model, action):
    tile, table, hand, fitting = after_play(model, action)
    return sum(tile) + Fraction(1, 10) * len(hand & fitting) + 3 * table.points


def master_value(model, action):
    tile, table, hand, fitting = after_play(model, action)
    unseen = set(model.tiles) - hand - table.tiles

    next_seat = model.after(model.turn)
    candidates = unseen - model.lacks[next_seat]
    held = len(model.hands[next_seat])
    stuck = Fraction(comb(len(candidates - fitting), held), comb(len(candidates), held))
    reply = 0
    if model.rules.scoring == "fives":
        reply = Fraction(held, len(candidates)) * sum(most_points(table, t) for t in candidates)

    return (
        Fraction(1, 2) * sum(tile)
        + 4 * is_double(tile)
        + len(hand & fitting)
        + 2 * bool(hand & fitting)
        + len({number for kept in hand for number in kept})
        - Fraction(3, 10) * len(unseen & fitting)
        + 8 * stuck
        + table.points
        - reply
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
