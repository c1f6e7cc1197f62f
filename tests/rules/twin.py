"""The engine and the reference model side by side, and a short notation for deals and moves.

A tile is two digits, such as `35`. A move is `draw`, `pass`, or a tile and an end: `35L`, `35R`,
and on a spinner `35U`, `35D`.
"""

from dominoes_env import Deal, Game
from tests import reference


class Twin:
    """A `Game` and a `Model` that take the same actions and must agree after each."""

    def __init__(self, rules, deals=(), seed=0, *, check_views=True):
        self.game = Game(rules, seed=seed, deals=deals)
        self.model = reference.Model(
            self.game.rules, lambda k: deals[k] if k < len(deals) else self.game.deal
        )
        self.check_views = check_views
        self.check()

    def step(self, action):
        result = self.game.step(action)
        outcome = self.model.step(action)
        assert (result is None) == (outcome is None)
        if result is not None:
            assert result.winner == outcome.winner
            assert result.points == outcome.points
            assert result.blocked is outcome.blocked
            assert result.opener == outcome.opener
            assert result.hands == tuple(map(in_order, outcome.hands))
            assert result.line == outcome.table.line
            assert result.arms == (outcome.table.up, outcome.table.down)
            assert result.spinner == outcome.table.spinner
            assert result.play_points == tuple(outcome.play_points)
            assert result.history == tuple(outcome.history)
        self.check()
        return result

    def play(self, text):
        """Make these moves. Returns the last one's result; no other may end the round."""
        *earlier, last = moves(text)
        for action in earlier:
            assert self.step(action) is None
        return self.step(last)

    def check(self):
        game, model = self.game, self.model
        if model.winner is None:  # the rules give nobody the turn after the match
            assert game.turn == model.turn
        assert game.legal_actions() == model.legal_actions()
        assert game.round == model.round
        assert game.scores == tuple(model.scores)
        assert game.winner == model.winner
        assert game.hands == tuple(map(in_order, model.hands))
        if self.check_views:
            for seat in model.seats:
                self.check_view(seat)

    def check_view(self, seat):
        view, model = self.game.view(seat), self.model
        legal = model.legal_actions() if seat == model.turn else []
        assert view.rules == model.rules
        assert view.seat == seat
        assert view.turn == self.game.turn
        assert view.round == model.round
        assert view.hand == in_order(model.hands[seat])
        assert view.ends == model.ends
        assert view.line == model.table.line
        assert view.arms == (model.table.up, model.table.down)
        assert view.spinner == model.table.spinner
        assert view.count == (model.table.count if model.rules.scoring == "fives" else None)
        assert view.play_points == tuple(model.play_points)
        assert view.hand_sizes == tuple(map(len, model.hands))
        assert view.boneyard_size == len(model.boneyard)
        assert view.scores == tuple(model.scores)
        assert view.legal_actions == tuple(legal)
        assert view.history == tuple(model.history)
        mask = view.action_mask()
        assert mask.shape == ((112 if model.rules.spinner else 2) + 2 * len(model.tiles),)
        if model.winner is None:  # what a mask shows after the match is the environments' choice
            assert mask.nonzero()[0].tolist() == legal


def in_order(hand):
    return tuple(sorted(hand, key=reference.EVERY_TILE.index))


def tiles(text):
    return [(int(min(word)), int(max(word))) for word in text.split()]


def moves(text):
    named = {"pass": reference.PASS, "draw": reference.DRAW}
    return [
        named[word] if word in named else reference.play(*tiles(word[:2]), "LRUD".index(word[2]))
        for word in text.split()
    ]


def deal(*hands, boneyard="", max_pip=6):
    """These hands, and a boneyard that starts as given and goes on with the other tiles."""
    named = tiles(" ".join([*hands, boneyard]))
    rest = [tile for tile in reference.tile_set(max_pip) if tile not in named]
    return Deal(hands=[tiles(hand) for hand in hands], boneyard=tiles(boneyard) + rest)
