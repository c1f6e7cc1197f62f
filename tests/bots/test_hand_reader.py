"""The hand reader and the planner: what they know, and that compiled and torch forms agree."""

from collections import Counter
from copy import deepcopy
from itertools import pairwise
from math import comb

import numpy as np
import pytest
from hypothesis import given, settings

from dominoes_agents import load
from dominoes_agents.bots.builtin import NetworkBot
from dominoes_agents.networks import NETWORKS
from dominoes_agents.networks.checkpoint import Checkpoint, checksum, read_checkpoint
from dominoes_agents.networks.hand_reader import HAND_READER, POINTS_IN_A_UNIT
from dominoes_agents.networks.kind import Weights
from dominoes_agents.networks.move_scorer.inputs import feature_count
from dominoes_agents.networks.planner import LINE_INPUTS, OfLines
from dominoes_agents.play.rollouts import PairedRollouts
from dominoes_env import DRAW, PASS, PRESETS, Game, Rules, View
from dominoes_env.actions import tile_index
from dominoes_env.positions.view import real_choices
from tests.playing import choices, positions
from tests.strategies import any_rules, seeds

either_network = pytest.mark.parametrize("network", ["hand-reader", "planner"])


def random_bot(rules, network="hand-reader", reader=1.0):
    rng = np.random.default_rng(0)
    parts = {
        part: tuple(
            (rng.normal(0, scale / n**0.5, (m, n)).astype("f4"), rng.normal(0, 0.1, m).astype("f4"))
            for n, m in pairwise(widths)
        )
        for part, widths in NETWORKS[network].widths(rules, [40, 9]).items()
        for scale in [reader if part == "reader" else 0.5]
    }
    return NetworkBot("bot", rules, Weights(network, parts))


def scratch_after(bot, view):
    bot.probabilities(view)
    return np.frombuffer(bot.arguments()[2].base, HAND_READER.scratch, 1)[0]


def holders(bot, view):
    """Return the reader's chances, with a row for each other seat and a column for each tile."""
    rules = view.rules
    return scratch_after(bot, view)["holders"]["chance"][
        1 : rules.players, : len(rules.tiles)
    ].copy()


def through(layers, values):
    for index, (weight, bias) in enumerate(layers):
        values = (np.maximum(values, 0) if index else values) @ weight.T + bias
    return values


@either_network
@settings(max_examples=30, derandomize=True, deadline=None)
@given(any_rules, seeds)
def test_compiled_scores_equal_numpy_on_the_inputs_that_training_gets(network, rules, seed):
    bot = random_bot(rules, network)
    noted = (
        PairedRollouts(bot, "master").explore(seed % 1000, 1, 1) if choices(rules, seed) else None
    )
    for view in (view for view in choices(rules, seed) if len(real_choices(view)) > 1):
        scratch = scratch_after(bot, view)
        width = bot.weights.parts["scorer"][0][0].shape[1] - len(bot.weights.parts["suits"][0][1])
        suits = scratch["suits"][
            :2, : rules.max_pip + 1, : bot.weights.parts["suits"][0][0].shape[1]
        ]
        summed = np.maximum(through(bot.weights.parts["suits"], suits), 0).sum(1)
        outputs = through(
            bot.weights.parts["scorer"],
            np.hstack([scratch["common"]["features"][:2, :width], summed]),
        )
        assert scratch["common"]["values"][:2] == pytest.approx(
            outputs[:, 1] * POINTS_IN_A_UNIT, abs=1e-2
        )
        odds = np.log(scratch["common"]["scores"][0] / scratch["common"]["scores"][1])
        assert odds == pytest.approx((outputs[0, 0] - outputs[1, 0]) * POINTS_IN_A_UNIT, abs=1e-2)
        assert (noted.features.shape[1], noted.extras.shape[1]) == (width, suits[0].size)


@either_network
@settings(max_examples=30, derandomize=True, deadline=None)
@given(any_rules, seeds)
def test_what_it_makes_of_a_view_does_not_depend_on_the_view_before(network, rules, seed):
    bot, views = random_bot(rules, network), choices(rules, seed)
    forwards = [bot.probabilities(view) for view in views]
    for view, expected in zip(views[::-1], forwards[::-1], strict=True):
        bot.arguments()[2].base[:] = 0x3F
        assert bot.probabilities(view) == expected


@pytest.mark.parametrize("preset", PRESETS)
def test_a_tile_that_is_held_is_never_ruled_out_and_hands_keep_their_sizes(preset):
    rules = PRESETS[preset]
    bot, game, misses = load("learned", rules), Game(rules, seed=3), []
    while game.round < 2 and game.winner is None:
        view = game.view(game.turn)
        if len(real_choices(view)) > 1:
            chances = holders(bot, view)
            assert (chances.sum(0) <= 1 + 1e-9).all()
            assert not chances[:, [tile_index(tile) for tile in view.hand]].any()
            for steps, row in enumerate(chances, 1):
                hand = game.hands[(view.seat + steps) % rules.players]
                assert all(row[tile_index(tile)] > 0 for tile in hand)
                misses.append(abs(row.sum() - len(hand)))
        game.step(bot.act(view))
    assert np.mean(misses) < 0.1


def test_without_evidence_its_chances_are_near_those_of_the_deals_that_fit():
    rules, gaps = Rules(), []
    bot = random_bot(rules, reader=0.0)
    for view in (view for seed in range(6) for view in choices(rules, seed)):
        if (1 - view.seat, DRAW) in view.history and len(gaps) < 8:
            games = view.sample_games(400, seed=0)
            held = Counter(tile for game in games for tile in game.hands[1 - view.seat])
            exact = np.array([held[tile] / 400 for tile in rules.tiles])
            assert not holders(bot, view)[0][exact == 0].any()
            gaps.append(abs(holders(bot, view)[0] - exact).max())
    assert len(gaps) == 8
    assert np.mean(gaps) < 0.1


def test_learned_reads_the_choices_and_the_score():
    bot = load("learned", "block-2p")

    def seeing(**position):
        hand = "3-2 3-0 6-2 4-4 1-0 5-0"
        return View.from_moves("block-2p", hand=hand, moves="6-6, 6-3", **position)

    [chances] = holders(bot, seeing())
    assert chances[tile_index((5, 6))] < 0.7 * chances[tile_index((4, 5))]  # it was passed over
    behind, ahead = (
        scratch_after(bot, seeing(scores=scores))["common"]["features"][0].copy()
        for scores in [(0, 90), (90, 0)]
    )
    assert (behind[72:] != ahead[72:]).any()


def test_a_checkpoint_keeps_all_three_parts(tmp_path):
    weights = random_bot(Rules()).weights
    (tmp_path / "bot").write_bytes(Checkpoint(Rules(), weights, 7).to_bytes())
    read = read_checkpoint(tmp_path / "bot").weights
    assert [len(part) for part in read.parts.values()] == [3, 1, 2]
    assert checksum(read.tensors()) == checksum(weights.tensors())


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.filterwarnings("ignore::dominoes_env.RulesWarning")
def test_the_network_behind_each_learned(preset):
    newest = "planner" if preset == "fives-2p" else "hand-reader"
    networks = [load(spec, preset).weights.network for spec in ("learned", "learned:1")]
    assert networks == [newest, "move-scorer"]


def lines_of(bot, view):
    """Return the inputs that the planner adds for each real choice."""
    common, first = scratch_after(bot, view)["common"], feature_count(view.rules)
    return {
        int(action): OfLines(*row[first : first + LINE_INPUTS].tolist())
        for action, row, _ in zip(
            common["actions"], common["features"], real_choices(view), strict=False
        )
    }


def after(game, action):
    game = deepcopy(game)
    game.step(action)
    return game


def gains(game):
    """Return what each legal action scores, or None if one of them ends the round."""
    seat, games = game.turn, {action: after(game, action) for action in game.legal_actions()}
    if any(each.round != game.round for each in games.values()):
        return None
    return {action: each.scores[seat] - game.scores[seat] for action, each in games.items()}


def test_with_nothing_hidden_the_planner_foresees_the_best_reply_and_its_own_answer():
    rules = Rules(hand_size=14, draw=False, scoring="fives", spinner=True, target_score=900)
    bot, seen = random_bot(rules, "planner", reader=0.0), Counter()
    for game in (game for seed in range(12) for game in positions(rules, seed, rounds=1)):
        view = game.view(game.turn)
        if len(real_choices(view)) < 2 or min(view.hand_sizes) < 3:
            continue
        for action, lines in lines_of(bot, view).items():
            then = after(game, action)
            if then.round != game.round or not (replies := gains(then)):
                continue
            best = [reply for reply, points in replies.items() if points == max(replies.values())]
            assert lines.reply_points == pytest.approx(0.3 * replies[best[0]], abs=0.02)
            assert lines.rival_stuck == pytest.approx(3 * (best == [PASS]), abs=0.02)
            seen.update(scoring=replies[best[0]] > 0, stuck=best == [PASS])
            if len(best) == 1 and (answers := gains(after(then, best[0]))):
                assert lines.own_stuck == pytest.approx(4 * (PASS in answers), abs=0.02)
                assert round(lines.answer_points / 0.3) in answers.values()
                seen.update(answers=lines.answer_points > 1)
    assert min(seen["scoring"], seen["stuck"], seen["answers"]) > 0


def test_the_planner_has_the_exact_chance_that_an_unknown_hand_is_stuck():
    rules = Rules(draw=False, opening="rotate")
    game = Game(rules, seed=2)
    while game.round == 0:  # the second round opens freely, so nothing is known of the hands
        game.step(game.legal_actions()[0])
    view = game.view(game.turn)
    found = lines_of(random_bot(rules, "planner", reader=0.0), view)
    assert len(found) == 7
    for action, lines in found.items():
        ends = set(after(game, action).view(0).ends)
        misfits = sum(not ends & set(tile) for tile in rules.tiles if tile not in view.hand)
        assert lines.rival_stuck == pytest.approx(3 * comb(misfits, 7) / comb(21, 7), rel=0.01)
