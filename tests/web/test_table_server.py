"""The table's server, over real HTTP."""

import json
import re
from itertools import chain

import numpy as np
import pytest

from dominoes_agents import load
from dominoes_agents.networks.checkpoint import BEST, Checkpoint
from dominoes_agents.networks.kind import Weights
from dominoes_agents.networks.move_scorer.inputs import feature_count
from dominoes_env import DRAW, PASS, PRESETS, Game, InputError, Rules, play_action
from dominoes_env.records import MatchRecord, RoundRecord, count_records, parse_record
from dominoes_training.web.frames import frame as draw_frame
from dominoes_training.web.lobby import MAX_MATCHES, Lobby, Setup
from dominoes_training.web.refusals import MAX_BODY_BYTES, MAX_RECORD_BYTES, UnknownMatch
from dominoes_training.web.roster import Roster
from tests.web.arranged import choice, dealt, finished, round_over, seated, step, tiles, until

DUEL = {"preset": "classic-duel", "target": 100, "bots": ["smart"]}


def start(client, **changes):
    return client.post("/api/matches", json=DUEL | changes).raise_for_status().json()


def go_on(client, frame):
    body = {"position": frame["position"]}
    if frame["legal"]:
        body["action"] = frame["legal"][0]["action"]
    path = f"/api/matches/{frame['id']}/{'play' if frame['legal'] else 'advance'}"
    return client.post(path, json=body).raise_for_status().json()


def refused(response, status, words):
    assert response.status_code == status
    assert words in response.json()["error"]


@pytest.mark.parametrize("preset", PRESETS)
def test_no_reply_in_a_live_round_holds_a_hidden_tile_or_the_seed(client, lobby, preset):
    frame = start(client, preset=preset, bots=["master"] * (PRESETS[preset].players - 1))
    game = lobby.find(frame["id"]).game
    while not frame["result"]:
        text = json.dumps(frame)
        pairs = {tuple(sorted(map(int, pair))) for pair in re.findall(r"\[(\d), (\d)\]", text)}
        view = game.view(0)
        assert pairs == {
            *view.hand,
            *(tuple(sorted(tile)) for tile in chain(view.line, *view.arms)),
        }
        assert str(game.seed) not in text
        frame = go_on(client, frame)
    assert all(len(seat["hand"]) == seat["size"] for seat in frame["seats"])


def test_replies_are_the_same_whatever_the_hidden_tiles_are(client, lobby):
    def replies(hidden):
        match = dealt("55 45 46 24 16 00 01", hidden)
        path = f"/api/matches/{lobby.add(match)}"
        answers = [
            client.get(path),
            client.post(f"{path}/hint", json={"position": 0}),
            client.post(f"{path}/play", json={"position": 0, "action": play_action((5, 6), 0)}),
            client.post(f"{path}/play", json={"position": 0, "action": play_action((5, 5), 0)}),
            client.post(f"{path}/play", json={"position": 1, "action": DRAW}),
            client.post(f"{path}/hint", json={"position": 1}),
            client.get(f"{path}/positions/0"),
            client.get(f"{path}/record"),
        ]
        return [(answer.status_code, answer.json() | {"id": ""}) for answer in answers]

    one = replies("56 44 11 12 13 22 23")
    assert one == replies("02 03 04 06 14 26 36")
    assert [status for status, _ in one] == [200, 200, 400, 200, 409, 409, 409, 409]


@pytest.mark.parametrize(
    ("verb", "body", "status", "words"),
    [
        ("play", {"position": 2, "action": play_action((4, 6), 0)}, 409, "moved on"),
        ("play", {"position": 4, "action": play_action((1, 6), 1)}, 400, "does not match"),
        ("play", {"position": 4, "action": PASS}, 400, "a tile can be played"),
        ("play", {"position": 4, "action": 10**30}, 400, "ction"),
        ("play", {"position": 4, "action": True}, 400, "'action'"),
        ("play", {"position": 4}, 400, "'action'"),
        ("advance", {"position": 4}, 409, "your turn"),
        ("hint", {"position": 3}, 409, "moved on"),
    ],
)
def test_a_bad_move_is_refused_and_changes_nothing(client, lobby, verb, body, status, words):
    path = f"/api/matches/{lobby.add(choice())}"
    before = client.get(path).json()
    refused(client.post(f"{path}/{verb}", json=body), status, words)
    assert client.get(path).json() == before


def test_a_doubled_draw_takes_one_tile(client, lobby):
    match = dealt("00 01 02 03 04 05 11", "06 16 26 36 46 56 66")
    step(match)
    path, draw = f"/api/matches/{lobby.add(match)}/play", {"position": 1, "action": DRAW}
    assert [client.post(path, json=draw).status_code for _ in range(2)] == [200, 409]
    assert len(match.game.hands[0]) == 8


def test_a_failing_bot_is_reported_without_its_hand(client, lobby, caplog):
    class Broken:
        def act(self, view):
            raise RuntimeError(f"no idea what to do with {view.hand}")

    match = dealt("00 01", "66 56", bot=load(Broken(), Rules(hand_size=2)))
    response = client.post(f"/api/matches/{lobby.add(match)}/advance", json={"position": 0})
    refused(response, 502, "A bot failed")
    assert "6" not in response.text
    assert "no idea" in caplog.text
    assert match.latest == 0


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"bots": ["best.safetensors"]}, "Unknown agent"),
        ({"bots": ["json:loads"]}, "Unknown agent"),
        ({"bots": ["search:5"]}, "Unknown agent"),
        ({"bots": []}, "needs 1 bot"),
        ({"preset": "rules.toml"}, "Unknown preset"),
        ({"target": 0}, "target_score"),
        ({"target": "100"}, "'target'"),
        ({"daily": "2026-02-30"}, "'daily'"),
        ({"daily": "2026-02-03", "watch": True, "bots": ["smart"] * 2}, "cannot be watched"),
        ({"seed": 1}, "'seed'"),
    ],
)
def test_only_what_is_on_offer_can_be_chosen(client, changes, words):
    refused(client.post("/api/matches", json=DUEL | changes), 400, words)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.invalid"},
        {"Host": "localhost.invalid:80"},
        {"Origin": "http://elsewhere.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_foreign_hosts_and_origins_are_refused(client, headers):
    refused(client.get("/", headers=headers), 403, "answers only")
    refused(client.post("/api/matches", json=DUEL, headers=headers), 403, "answers only")


def test_a_forwarded_port_works_and_the_page_may_load_only_its_own_files(client):
    page = client.get("/", headers={"Host": "localhost:9000", "Origin": "http://localhost:9000"})
    assert page.status_code == 200
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]


def test_a_run_is_offered_for_the_presets_that_it_can_play(tmp_path):
    layer = (np.ones((1, feature_count(Rules()))), np.zeros(1))
    (tmp_path / BEST).write_bytes(
        Checkpoint(Rules(), Weights("move-scorer", {"scorer": (layer,)}), steps=0).to_bytes()
    )
    lobby = Lobby(Roster([str(tmp_path)]))
    offer = lobby.options()["agents"][-1]
    assert offer["presets"] == ["classic-duel", "draw-2p", "block-2p"]
    assert offer["untrained"] == ["draw-2p", "block-2p"]
    match = lobby.deal(Setup(preset="draw-2p", target=50, bots=[offer["id"]]))
    assert until(match, round_over).players[1].agent().digest == load(tmp_path).digest
    with pytest.raises(InputError, match="cannot play Draw for 3"):
        lobby.deal(Setup(preset="draw-3p", target=50, bots=[offer["id"]] * 2))


def test_bodies_are_limited(client):
    refused(client.post("/api/matches", content=b" " * (MAX_BODY_BYTES + 1)), 413, "4,096")
    refused(client.post("/api/records", content=b" " * (MAX_RECORD_BYTES + 1)), 413, "8,388,608")
    refused(client.post("/api/records", content=iter([b"{}"])), 411, "Content-Length")


def test_a_full_lobby_drops_replays_before_a_match_in_progress(lobby):
    small, replay = Lobby(lobby.roster), finished()
    playing = small.add(small.deal(Setup(**DUEL)))
    replays = [small.add(replay) for _ in range(MAX_MATCHES)]
    assert small.find(playing).secret
    assert small.find(replays[1]) is replay
    with pytest.raises(UnknownMatch):
        small.find(replays[0])


def test_the_daily_deals_depend_on_the_date_and_the_preset_alone(client, lobby):
    def game(**changes):
        return lobby.find(start(client, **{"daily": "2026-03-14"} | changes)["id"]).game

    assert list(game().hands[0]) == tiles("13 23 33 04 15 45 55")  # in every release
    assert game().seed == game(bots=["casual"], target=50).seed
    assert game().deal != game(daily="2026-03-15").deal
    assert game().deal != game(preset="draw-2p").deal
    assert game(daily=None).deal != game(daily=None).deal


@pytest.mark.parametrize("preset", [name for name in PRESETS if PRESETS[name].scoring == "rounds"])
def test_the_sum_shown_is_the_engines_score(preset):
    for seed in range(3):
        match = seated(Game(preset, seed=seed))
        while not match.over:
            step(match)
            if (result := round_over(match)) and result.winner is not None:
                shown = draw_frame(match, match.position(match.latest), open_hands=False)
                terms, total = shown["result"]["sum"].split(" = ")
                signed = re.findall(r"(\N{MINUS SIGN} )?(\d+) \(", terms)
                added = sum(-int(pips) if minus else int(pips) for minus, pips in signed)
                assert added == int(total.split()[0]) == result.points


@pytest.mark.parametrize(
    ("preset", "hands", "headline", "arithmetic"),
    [
        ("classic-duel", ["66", "35"], "You win the round", "8 (Nova) = 8 points"),
        ("classic-duel", ["66 45", "01 02"], "Nova wins the round", "9 (You) \u2212 3 (Nova) = 6"),
        ("block-2p", ["66 13", "01 03"], "Nobody wins the round", "0 points"),
        ("partners", ["01", "02", "66", "03"], "You and Rex win the round", "2 (Nova) + 3 (Ivy)"),
    ],
)
def test_a_rounds_end_is_put_into_words(client, lobby, preset, hands, headline, arithmetic):
    match = until(dealt(*hands, preset=preset, draw=False), round_over)
    result = client.get(f"/api/matches/{lobby.add(match)}").json()["result"]
    assert result["headline"] == headline
    assert result["sum"].startswith(arithmetic)


def test_a_record_opens_at_any_of_its_matches_and_comes_back_unchanged(client):
    records = [finished(seed=seed).record() for seed in range(2)]
    data = "\r\n".join(record.to_line() for record in records).encode("utf-16")
    opened = client.post("/api/records?number=2", content=data).json()
    path = f"/api/matches/{opened['id']}"
    reply = client.get(f"{path}/record").content
    assert count_records(reply, "reply") == 1
    assert [parse_record(reply, "reply", 1)] == records[1:]
    refused(client.post("/api/records?number=3", content=data), 400, "holds 2")
    refused(client.post("/api/records", content=b"\n{"), 400, "line 2")
    refused(client.get(f"{path}/positions/9999"), 400, "has positions 0 to")
    refused(client.get(f"{path}/positions/0?agent=json:loads"), 400, "Unknown agent")
    refused(client.post(f"{path}/advance", json={"position": opened["latest"]}), 409, "is over")


def test_a_record_may_stop_in_mid_round_and_its_names_are_never_loaded(client):
    game = Game(seed=0)
    record = MatchRecord(game.rules, ("json:loads", "\ud800"), (RoundRecord(game.deal, ()),))
    opened = client.post("/api/records", content=record.to_line()).json()
    frame = client.get(f"/api/matches/{opened['id']}/positions/0").json()
    assert frame["over"]
    assert [seat["detail"] for seat in frame["seats"]] == ["json:loads", ""]
    assert frame["opinion"]["label"] == "Master"


@pytest.mark.parametrize("bot", ["casual", "smart", "master", "learned", "search"])
def test_every_built_in_bot_plays_a_round(client, bot):
    frame = start(client, bots=[bot])
    while not frame["result"]:
        frame = go_on(client, frame)
    assert any(move["seat"] == 1 for move in frame["moves"])
