"""The baseline bots win as often as they did in an independent implementation."""

from math import sqrt

import numpy as np
import pytest

from dominoes_agents import load
from dominoes_agents.play.matches import play_matches
from dominoes_env import PRESETS

PAIRINGS = [("smart", "casual"), ("master", "casual"), ("master", "smart")]
# Percent of matches won by one side playing the first bot against a table of the second.
EXPECTED = {
    "classic-duel": (67.3, 94.3, 88.9),
    "classic-4p": (38.7, 65.6, 58.1),
    "draw-2p": (69.0, 95.0, 89.8),
    "draw-3p": (40.8, 60.7, 55.8),
    "draw-4p": (29.8, 45.4, 42.2),
    "block-2p": (85.4, 94.2, 76.2),
    "block-3p": (63.1, 78.5, 60.2),
    "block-4p": (41.2, 70.2, 63.3),
    "partners": (81.8, 95.6, 85.0),
}
EXPECTED_MATCHES = 200_000
MATCHES = 20_004  # the same number on each side, of two, three or four
# The same from a plain-Python model, which played far fewer matches.
ROUGHLY = {
    "fives-2p": (91, 97, 74),
    "fives-3p": (63, 75, 48),
    "fives-4p": (51, 61, 37),
    "fives-partners": (87, 92, 66),
    "cuban": (76, 86, 66),
}
ROUGH_MATCHES = 2400


def win_rate(rules, bot, table, matches, seed):
    """The bot's side goes round the table. Each match has its own deals, so is independent."""
    side = np.arange(matches) % rules.sides
    seating = (np.arange(rules.players) % rules.sides != side[:, None]).astype(np.int64)
    deal_keys, play_keys = np.random.default_rng(seed).integers(2**63, size=(2, matches))
    agents = [load(bot, rules), load(table, rules)]
    played = play_matches(rules, agents, seating, deal_keys, play_keys)
    return np.mean(played["winner"] % rules.sides == side)


@pytest.mark.parametrize(("bot", "table"), PAIRINGS)
@pytest.mark.parametrize("preset", EXPECTED)
def test_win_rate(preset, bot, table):
    expected = EXPECTED[preset][PAIRINGS.index((bot, table))] / 100
    # Four standard errors of the difference, and the table's rounding: a correct build would
    # miss in one of the 27 cells for fewer than 1 seed in 500.
    error = sqrt(expected * (1 - expected) * (1 / MATCHES + 1 / EXPECTED_MATCHES))
    found = win_rate(PRESETS[preset], bot, table, MATCHES, seed=0)
    assert found == pytest.approx(expected, abs=4 * error + 0.0005)


@pytest.mark.parametrize(("bot", "table"), PAIRINGS)
@pytest.mark.parametrize("preset", [name for name in PRESETS if name not in EXPECTED])
def test_rough_win_rate(preset, bot, table):
    expected, matches = ROUGHLY[preset][PAIRINGS.index((bot, table))] / 100, 2 * ROUGH_MATCHES
    error = sqrt(expected * (1 - expected) * (1 / matches + 1 / ROUGH_MATCHES))
    found = win_rate(PRESETS[preset], bot, table, matches, seed=0)
    assert found == pytest.approx(expected, abs=3 * error + 0.005)
