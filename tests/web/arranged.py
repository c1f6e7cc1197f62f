"""Matches arranged from explicit deals."""

import random
import threading

from dominoes_agents import load
from dominoes_env import Deal, Game, Rules, play_action
from dominoes_training.web.lobby import BOT_LABELS
from dominoes_training.web.match import HUMAN, LiveMatch, Player


class Stalling:
    """A bot that moves only while `release` is set. Each call releases `asked` once."""

    def __init__(self):
        self.release, self.asked = threading.Event(), threading.Semaphore(0)

    def act(self, view):
        self.asked.release()
        self.release.wait()
        return view.legal_actions[0]


def tiles(text):
    return [(int(tile[0]), int(tile[1])) for tile in text.split()]


def seated(game, bot=None):
    bot = bot or load("smart", game.rules)
    labels = BOT_LABELS[: game.rules.players - 1]
    bots = [Player(label, "Smart", "smart", lambda: bot) for label in labels]
    return LiveMatch(game, [Player("You", "", "human"), *bots], human=True)


def dealt(*hands, preset="classic-duel", bot=None, boneyard="", **changes):
    """A match whose first round has these hands, written like "06 35", and these first draws."""
    held = [tiles(hand) for hand in hands]
    rules = Rules.preset(preset, hand_size=len(held[0]), **changes)
    rest = [tile for tile in rules.tiles if not any(tile in hand for hand in held)]
    rest.sort(key=lambda tile: tile not in tiles(boneyard))
    return seated(Game(rules, seed=0, deals=[Deal(held, rest)]), bot)


def step(match, choose=min):
    """One position further, with `choose` picking among the person's legal actions."""
    if match.game.turn == HUMAN and not match.position(match.latest).result:
        match.play(match.latest, choose(match.game.legal_actions()))
    else:
        match.advance(match.latest, match.decide(match.latest))


def until(match, reached):
    while not reached(match):
        step(match)
    return match


def round_over(match):
    return match.position(match.latest).result


def finished(preset="classic-duel", target=30, seed=0):
    game = Game(Rules.preset(preset, target_score=target), seed=seed)
    return until(seated(game), lambda match: match.over)


def choice():
    """The person to play on ends 6 and 4: 4-6 fits both, 1-6 the left, 2-4 the right."""
    match = dealt("55 45 46 24 16 00 01", "56 44 11 12 13 22 23", preset="draw-2p")
    match.play(0, play_action((5, 5), 0))
    match.advance(1, match.decide(1))  # 5-6, on the left
    match.play(2, play_action((4, 5), 1))
    match.advance(3, match.decide(3))  # 4-4
    return match


def four_ends(hand="55 25 35 14 11", boneyard=""):
    """The person to play beside the spinner 5-5, on ends 0, 3, 5 and 5: 3-5 fits all but left."""
    match = dealt(hand, "05 23 22 46 26", preset="fives-2p", boneyard=boneyard)
    for tile, end in [((5, 5), 0), ((0, 5), 0), ((2, 5), 1), ((2, 3), 1)]:
        match._step(play_action(tile, end))
    return match


def biggest_hand(preset="classic-duel"):
    """Nova holds every six and opens with 6-6, so the person draws the whole boneyard."""
    match = dealt("00 01 02 03 04 05 11", "06 16 26 36 46 56 66", preset=preset)
    return until(match, lambda match: len(match.game.hands[HUMAN]) == 21)


def long_line(rules, length):
    """The end of a first round that has at least `length` tiles in its line."""
    for seed in range(5000):
        match, choose = seated(Game(rules, seed=seed)), random.Random(seed).choice
        while not round_over(match):
            step(match, choose)
        if len(round_over(match).line) >= length:
            return match
    raise AssertionError(f"No deal gave a line of {length} tiles.")
