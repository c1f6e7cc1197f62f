"""Positions to test on."""

import random

import numpy as np

from dominoes_env import DRAW, Deal, Game, IllegalMove


def positions(rules, seed, rounds=3):
    """The game before each action of random play."""
    game, rng = Game(rules, seed=seed), random.Random(seed)
    while game.winner is None and game.round < rounds:
        yield game
        game.step(rng.choice(game.legal_actions()))


def choices(rules, seed, rounds=3):
    """The views of the seats on turn that have several actions."""
    views = (game.view(game.turn) for game in positions(rules, seed, rounds))
    return [view for view in views if len(view.legal_actions) > 1]


def replayed(rules, deal, history):
    """The first round of `deal` after `history`, or None if it cannot go that way."""
    game = Game(rules, seed=0, deals=[deal])
    try:
        for seat, action in history:
            if game.turn != seat or game.step(action):
                return None
    except IllegalMove:
        return None
    return game


def reshuffled(game, seat, rng, swaps=40):
    """A deal that differs from the first round's only in tiles that `seat` has not seen."""
    rules, view = game.rules, game.view(seat)
    size, dealt = rules.hand_size, rules.players * rules.hand_size
    deck = [tile for tiles in (*game.deal.hands, game.deal.boneyard) for tile in tiles]
    drawers = [who for who, action in view.history if action == DRAW]
    own = {*range(seat * size, (seat + 1) * size)}
    own |= {dealt + i for i, who in enumerate(drawers) if who == seat}
    places = [place for place in range(len(deck)) if place not in own]
    deal = game.deal
    for _ in range(swaps):
        trial = list(deck)
        a, b = rng.choice(places), rng.choice(places)
        trial[a], trial[b] = trial[b], trial[a]
        candidate = Deal([trial[i : i + size] for i in range(0, dealt, size)], trial[dealt:])
        twin = replayed(rules, candidate, view.history)
        if twin and twin.turn == game.turn:
            deck, deal = trial, candidate
    return deal


def pick(mask, rng):
    return int(rng.choice(np.flatnonzero(mask)))


def pick_each(masks, rng):
    return (masks * (1 + rng.random(masks.shape))).argmax(1)
