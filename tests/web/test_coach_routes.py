"""The routes of the review and of the analysis board."""

import pytest

from dominoes_env import DRAW, PASS, Game, play_action
from dominoes_training import advise, review
from dominoes_training.web import coach
from dominoes_training.web.entered import EnteredRound
from tests.web.arranged import choice, finished, four_ends, tiles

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


def test_a_hint_is_the_advice_of_the_command(client, lobby):
    match = four_ends()  # up and down come to the same
    advice = advise(match.game.view(0))
    path = f"/api/matches/{lobby.add(match)}/hint"
    options = client.post(path, json={"position": 4}).json()["options"]
    assert sorted(each["action"] for each in options) == match.game.legal_actions()
    assert options[0]["action"] == advice.moves[0].action
    for each in options:
        same = advice.candidate(each["action"])
        assert (each["value"], each["stderr"]) == (same.win_chance, same.stderr)


def entering(client, moves, **changes):
    actions = [action_of(move) for move in moves.split()]
    return client.post("/api/analysis/frame", json=ENTERED | changes | {"moves": actions}).json()


def action_of(move):
    if move in ("draw", "pass"):
        return DRAW if move == "draw" else PASS
    return play_action(tiles(move)[0], "lr".index(move[2]))


@pytest.mark.parametrize(
    ("moves", "changes", "error"),
    [
        (
            "",
            {"opener": 1},
            "Rival cannot open: you hold the best tile of the set. "
            "If your table lets any tile open, set “First round opens with”.",
        ),
        ("66l 16l", {}, "Move 2 (Rival: 1-6 on L) is impossible. 1-6 is one of the tiles that you"),
        ("66l 36l draw", {}, "Move 3 (You: draw) is impossible. You held 0-3, which fits"),
        ("66l pass", {}, "Move 2 (Rival: pass) is impossible. Rival cannot pass while"),
        (
            "66l pass 16l 26r",
            {"preset": "block-2p"},
            "Move 4 (Rival: 2-6 on R) is impossible. Move 2 (pass): Rival must then have held 2-6",
        ),
        ("", {"tiles": tiles("66 16")}, "You must have 7 dealt tiles, and one more for each draw."),
        ("", {"scores": [0, 100]}, "A score of 100 has already won a match to 100."),
    ],
)
def test_a_refusal_names_seats_and_moves_as_the_page_does(client, moves, changes, error):
    assert entering(client, moves, **changes)["error"].startswith(error)


def test_tiles_that_a_seat_cannot_hold_are_not_offered(client):
    def offered(moves, **changes):
        frame = entering(client, moves, **changes)
        assert frame["ruled_out"]
        return {"{}{}".format(*each["tile"]) for each in frame["legal"] if "tile" in each}

    assert offered("66l pass 16l", preset="block-2p") == {"11", "12", "13", "14", "15"}
    assert offered("", tiles=tiles("12 16 44 03 22 05 01"), opener=1) == {"55", "66"}


@pytest.mark.parametrize("preset", ["classic-duel", "fives-3p", "partners"])
def test_all_that_really_happens_is_offered_and_all_on_offer_is_taken(lobby, preset):
    game = Game(preset, seed=1)
    entered = EnteredRound(preset=preset, target=150, tiles=game.hands[0], opener=game.turn)
    rules, result = entered.rules(lobby.roster.games), None
    while not result:
        legal, before, seat = entered.frame(rules)["legal"], game.hands[0], game.turn
        result = game.step(action := game.legal_actions()[-1])
        drawn = list(set(game.hands[0]) - set(before)) if (seat, action) == (0, DRAW) else []
        assert any(e["action"] == action and (not drawn or [e["tile"]] == drawn) for e in legal)
        for each in legal[:: max(len(legal) - 1, 1)]:
            came = [each["tile"]] if each["kind"] == "draw" and "tile" in each else []
            longer = {"moves": [*entered.moves, each["action"]], "tiles": [*entered.tiles, *came]}
            entered.model_copy(update=longer).view(rules)
        entered.moves, entered.tiles = [*entered.moves, action], [*entered.tiles, *drawn]
    assert entered.frame(rules)["ending"]["winner"] == (None if result.blocked else result.winner)


def test_the_leader_and_a_tie_reach_the_view(lobby):
    entered = EnteredRound(**ENTERED | {"preset": "draw-2p"}, after_tie=True, leader=1)
    view = entered.view(entered.rules(lobby.roster.games))
    assert (view.round, view.leader, len(view.legal_actions)) == (1, 1, 1)
