"""The routes of the review and of the analysis board."""

import pytest

from dominoes_training import review
from dominoes_training.web import coach
from tests.web.arranged import choice, finished, tiles

ENTERED = {"preset": "classic-duel", "target": 100, "tiles": tiles("66 16 44 03 22 05 01")}


@pytest.fixture(autouse=True)
def _small_budget(monkeypatch):
    monkeypatch.setattr(coach, "REVIEW_BUDGET", 100)


def test_a_live_match_is_not_reviewed(client, lobby):
    path = f"/api/matches/{lobby.add(choice())}"
    for reply in (client.post(f"{path}/review"), client.get(f"{path}/choices/0")):
        assert reply.status_code == 409
        assert reply.json() == {"error": "A match can be reviewed when it is over."}


def test_a_review_comes_in_slices_and_points_into_the_replay(client, lobby, monkeypatch):
    monkeypatch.setattr(coach, "SLICE_SECONDS", 0)
    match = finished()
    path, expected = f"/api/matches/{lobby.add(match)}", review(match.record(), budget=100).moves
    replies = [client.post(f"{path}/review").json() for _ in expected]
    assert [reply["done"] for reply in replies] == list(range(1, len(expected) + 1))
    assert replies[-2]["review"] is None
    moves = replies[-1]["review"]["moves"]
    assert [move["loss"] for move in moves] == [move.loss for move in expected]
    assert all(match.position(move["position"]).next_action == move["action"] for move in moves)
    assert client.get(f"{path}/choices/{len(moves)}").status_code == 400


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"preset": "configs/rules/tiny.toml"}, "Unknown preset"),
        ({"tiles": [[1, 12]]}, "A tile is a pair"),
        ({"moves": [999]}, "out of range"),
        ({"scores": [1]}, "keeps 2 scores"),
        ({"target": 0}, "target_score"),
        ({"opener": "1"}, "Bad request"),
    ],
)
def test_a_bad_round_is_refused_with_its_cause(client, change, cause):
    for route in ("frame", "advice"):
        reply = client.post(f"/api/analysis/{route}", json=ENTERED | change)
        assert (reply.status_code, cause in reply.json()["error"]) == (400, True)
