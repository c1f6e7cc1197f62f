"""The network's inputs. Stored checkpoints depend on these very numbers."""

import json
from pathlib import Path

import numpy as np
import pytest

from dominoes_agents import feature_names, move_features
from dominoes_env import Layout, Rules, decode_play
from tests.playing import choices

PINNED = (Path(__file__).parents[1] / "data/features-v1.jsonl").read_text().splitlines()


def described(rules):
    """Return the views of three games, their moves, and each input's column by name."""
    views = [view for seed in range(3) for view in choices(rules, seed)]
    observations = np.array([view.observation() for view in views])
    moves = move_features(observations, [view.action_mask() for view in views], rules)
    return views, moves, dict(zip(feature_names(rules), moves.features.T, strict=True))


@pytest.mark.parametrize("pinned", [json.loads(line) for line in PINNED])
def test_version_1_keeps_its_values(pinned):
    *_, columns = described(Rules.from_dict(pinned["rules"]))
    means = {name: column.mean(dtype=float) for name, column in columns.items()}
    assert means == pytest.approx(dict(zip(columns, pinned["means"], strict=True)), abs=2e-5)


def test_the_names_stand_over_the_right_columns():
    views, moves, columns = described(Rules.preset("partners"))
    assert len(columns) == 120
    for row, (turn, action) in enumerate(zip(moves.turns, moves.actions, strict=True)):
        view, ((low, high), _) = views[turn], decode_play(action)
        rival, partner = (view.seat + 1) % 4, (view.seat + 2) % 4
        expected = {
            "play.pips": (low + high) * 0.15,
            "play.is_double": low == high,
            "hand.tiles": (len(view.hand) - 1) * 0.2,
            "seat+1.points_needed": (100 - view.scores[rival]) * 0.015,
            "seat+2.points_needed": 0,
            "seat+2.tiles": view.hand_sizes[partner] * 0.2,
        }
        assert {name: columns[name][row] for name in expected} == pytest.approx(
            {name: float(value) for name, value in expected.items()}
        )


@pytest.mark.parametrize("preset", ["classic-duel", "fives-4p"])
def test_made_up_observations_give_finite_features_and_real_actions(preset):
    rules, rng = Rules.preset(preset), np.random.default_rng(0)
    observations = rng.random((3000, Layout(rules).size)) ** rng.uniform(1, 20, (3000, 1))
    moves = move_features(observations, np.ones((3000, rules.num_actions)), rules)
    assert np.isfinite(moves.features).all()
    assert 0 <= moves.actions.min() <= moves.actions.max() < rules.num_actions
