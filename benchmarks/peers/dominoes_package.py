"""The `dominoes` package's `probabilistic_alphabeta`, its strongest player that sees no other hand.

Its searches run to the round's end in Python, so it starts them only at `start_move`. Until then
the package's simple players choose doubles and heavy tiles. An earlier start would cost far more.
"""

import random

import dominoes
from dominoes import players

from dominoes_env import PASS, View, decode_play, play_action


def their_game(view: View) -> dominoes.Game:
    """The position, with the hidden tiles dealt in some way that fits the view."""
    [guess] = view.sample_games(1, seed=0)
    hands = [dominoes.Hand(dominoes.Domino(*tile) for tile in hand) for hand in guess.hands]
    board, moves = dominoes.Board(), []
    for _, action in view.history:
        moves.append(None if action == PASS else their_move(action))
        if action != PASS:
            board.add(*moves[-1])
    valid = tuple(map(their_move, view.legal_actions))
    if view.ends and view.ends[0] == view.ends[1]:
        valid = valid[::2]  # it lists only the left of equal ends
    return dominoes.Game(board, hands, moves, view.seat, valid, view.opener, None)


def their_move(action: int) -> tuple[dominoes.Domino, bool]:
    tile, end = decode_play(action)
    return dominoes.Domino(*tile), end == 0


class Searcher:
    """Its random numbers depend on the view alone, so its results repeat."""

    rules, skip_forced = "partners", True

    def __init__(self, start_move: int = 12, sample_size: int = 16) -> None:
        self._search = players.probabilistic_alphabeta(start_move, sample_size, players.double)

    def act(self, view: View) -> int:
        random.seed(view.key())  # the package draws from the global generator
        game = their_game(view)
        for player in (players.bota_gorda, players.double, self._search):
            player(game)  # each sorts the moves, and the last has the most say
        tile, left = game.valid_moves[0]
        return play_action(tuple(tile), 0 if left else 1)
