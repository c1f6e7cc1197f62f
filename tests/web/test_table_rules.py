"""The table under Fives, house rules and rules from the command line."""

import numpy as np
import pytest
from playwright.sync_api import expect

from dominoes_agents.networks.checkpoint import BEST, Checkpoint
from dominoes_agents.networks.kind import Weights
from dominoes_agents.networks.move_scorer.inputs import feature_count
from dominoes_env import PRESETS, InputError, Rules
from dominoes_env.render.text import rules_text
from dominoes_training.web.lobby import Lobby, Setup
from dominoes_training.web.roster import Roster, offers
from tests.web.arranged import dealt, four_ends, round_over, until
from tests.web.conftest import serving
from tests.web.test_table_layout import check


def test_a_frame_has_the_arms_the_count_and_each_score(client, lobby):
    path = f"/api/matches/{lobby.add(four_ends())}"
    before = client.get(path).json()
    hint = client.post(f"{path}/hint", json={"position": 4}).json()
    assert sorted(move["end"] for move in hint["options"]) == ["down", "right", "up"]
    down = before["legal"][-1]
    frame = client.post(f"{path}/play", json={"position": 4, "action": down["action"]}).json()
    assert (frame["spinner"], frame["arms"]) == ([5, 5], {"up": [], "down": [[5, 3]]})
    assert (frame["ends"], frame["count"]) == ({"left": 0, "right": 3, "up": 5, "down": 3}, 6)
    assert [move["points"] for move in frame["moves"]] == [10, 10, 0, 0, 0]


@pytest.mark.parametrize(
    ("hands", "rules", "reason", "arithmetic"),
    [
        (
            ["55", "26"],
            {"preset": "fives-2p"},
            "Domino! You played the last tile and scored 10.",
            "8 (Nova) = 8, rounded to 10 points",
        ),
        (
            ["55 11", "26 12"],
            {"preset": "fives-2p", "target_score": 10},
            "You reached the target by playing 5-5.",
            "10 points in play",
        ),
        (
            ["66", "02", "13", "03"],
            {"preset": "partners", "all_pips": True},
            "Every hand counts, on the winning side too.",
            "0 (You) + 2 (Nova) + 4 (Rex) + 3 (Ivy) = 9 points",
        ),
        (
            ["66 15 26", "56 12 02"],
            {"capicua": 25},
            "It fitted both ends, which earns a bonus.",
            "2 (Nova) = 2, plus 25 for the capicua = 27 points",
        ),
        (
            ["66 01", "02 03", "55 45", "04 11"],
            {"preset": "cuban"},
            "Blocked. You held the hand with the fewest pips (1).",
            "5 (Nova) + 6 (Ivy) = 11 points",
        ),
        (
            ["66 01", "02 03", "55 45", "04 11"],
            {"preset": "cuban", "blocked_score": "difference"},
            "the hand with the fewest pips",
            "5 (Nova) + 6 (Ivy) \N{MINUS SIGN} 20 (You and Rex) is below zero, so 0 points",
        ),
    ],
    ids=["rounded", "in-play", "all-pips", "capicua", "by-hand", "below-zero"],
)
def test_a_rounds_points_are_explained(client, lobby, hands, rules, reason, arithmetic):
    match = until(dealt(*hands, **rules), round_over)
    result = client.get(f"/api/matches/{lobby.add(match)}").json()["result"]
    assert reason in result["reason"]
    assert result["sum"] == arithmetic


def test_rules_are_offered_once_each_under_distinct_titles(tmp_path):
    (other := tmp_path / "cuban.toml").write_text("hand_size = 3")
    (copy := tmp_path / "copy.toml").write_text("hand_size = 3")
    games = offers(["fives-3p", "tiny", str(other), str(copy)])
    assert list(games)[: len(PRESETS)] == list(PRESETS)
    assert [game.title for game in games.values() if game.requested] == [
        "Fives",
        "tiny",
        "cuban (2)",
    ]
    assert list(offers([str(copy)]))[-1] == list(games)[-1]


def test_each_agent_is_offered_for_the_rules_that_it_can_play(tmp_path):
    rules = Rules.resolve("double-nine")
    layer = (np.ones((1, feature_count(Rules()))), np.zeros(1))
    (tmp_path / BEST).write_bytes(
        Checkpoint(Rules(), Weights("move-scorer", {"scorer": (layer,)}), steps=0).to_bytes()
    )
    lobby = Lobby(Roster([str(tmp_path)], offers(["double-nine"])))
    offered = lobby.options()["presets"][-1]["id"]
    match = lobby.deal(Setup(preset=offered, target=150, bots=["master"] * 3))
    assert match.game.rules == rules
    assert until(match, round_over)
    with pytest.raises(InputError, match="cannot play"):
        lobby.deal(Setup(preset=offered, target=150, bots=["guest-1"] * 3))
    with pytest.raises(InputError, match="Unknown preset"):
        lobby.deal(Setup(preset="tiny", target=10, bots=["smart"]))


def test_every_preset_has_a_place_of_its_own_on_the_start_screen():
    places = [(game.title, game.rules.players) for game in offers().values()]
    assert len(set(places)) == len(PRESETS)


def test_a_free_first_lead_is_told_and_played(client, lobby):
    assert rules_text(Rules(first_opening="any")).endswith(
        "Any tile may open the first round. The highest double opens every later round."
    )
    match = dealt("01 23", "66 55", first_opening="any")
    assert len(client.get(f"/api/matches/{lobby.add(match)}").json()["legal"]) == 2


@pytest.mark.parametrize(
    ("rule", "draws", "why"),
    [
        ({"reserve": 24}, 0, "the boneyard keeps its last 24 tiles"),
        ({"draw_limit": 1}, 1, "a turn allows only 1 draw"),
    ],
)
def test_the_page_says_why_nobody_may_draw(visit, rule, draws, why):
    person = visit()
    person.sit_at(dealt("66 00", "11 12", **rule))
    person.tile("6-6").click()
    turn = person.settle(0)
    expect(person.page.get_by_role("status")).to_contain_text(f"passed, as {why}.")
    for _ in range(draws):
        person.by_mouse(turn)
    expect(person.page.get_by_role("status")).to_contain_text(f"Nothing fits, and {why}: pass.")
    check(person.page)


def test_borrowed_weights_are_named_in_plain_view(visit):
    with serving(Lobby(Roster(games=offers(["tiny"])))) as address:
        person = visit(address)
        page = person.page
        for agent in ("Learned", "Search"):
            page.get_by_role("combobox", name="Nova").select_option(agent.lower())
            expect(page.locator("#absent")).to_contain_text(f"{agent} was trained on other rules")
        page.get_by_role("combobox", name="Nova").select_option("smart")
        expect(page.locator("#absent")).to_be_empty()
