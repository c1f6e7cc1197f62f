"""Matches on disk: across restarts, kills, second servers, damage and other agents."""

import errno
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from dominoes_env import InputError
from dominoes_training.cli.play import play
from dominoes_training.web.lobby import Lobby, Setup, data_folder
from dominoes_training.web.refusals import UnknownMatch
from dominoes_training.web.roster import Roster, offers
from tests.web.arranged import step
from tests.web.conftest import client_of, serving
from tests.web.test_table_server import DUEL, go_on, refused, start

SAMPLE = Path(__file__).parents[1] / "data" / "kept-match-v1.json"
FIRST, SECOND = "tests.web.test_play_command:FirstMove", "tests.web.test_table_truth:Rotating"


@contextmanager
def another_table(roster):
    """A client of a second server on the same data folder."""
    with serving(Lobby(roster)) as address, client_of(address) as other:
        yield other


def listed(client):
    return client.get("/api/matches").json()["matches"]


def rewrite(lobby, match_id, **changes):
    file = lobby.folder.file(match_id)
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize("preset", ["classic-duel", "fives-partners"])
def test_a_restart_finds_every_position_of_a_match_as_it_was_shown(client, lobby, preset):
    bots = ["smart"] * (1 if preset == "classic-duel" else 3)
    frame = start(client, preset=preset, target=60, bots=bots, daily="2026-03-14")
    while not frame["over"]:
        frame = go_on(client, frame)
        again = Lobby(lobby.roster).newest(frame["id"])
        assert json.loads(json.dumps(again, default=str)) == frame
    assert frame["round"] > 1
    assert Lobby(lobby.roster).find(frame["id"]).record() == lobby.find(frame["id"]).record()


@pytest.mark.slow
def test_a_match_survives_a_kill_at_any_moment(tmp_path, request, lobby):
    command = [sys.executable, "-m", "tests.web.killing", tmp_path, "12"]
    said = subprocess.check_output(command, cwd=request.config.rootpath, text=True).split()
    assert int(said[2]) > 24  # frames


def test_two_servers_take_turns_and_only_one_of_two_rival_moves_counts(client, lobby):
    frame = start(client, bots=["casual"])
    with another_table(lobby.roster) as other, ThreadPoolExecutor() as pool:
        while not frame["result"]:
            verb, bodies = "advance", [{}, {}]
            if legal := frame["legal"]:
                verb, bodies = "play", [{"action": legal[at]["action"]} for at in (0, -1)]
            path, here = f"/api/matches/{frame['id']}", {"position": frame["position"]}
            sent = [
                pool.submit(each.post, f"{path}/{verb}", json=here | body)
                for each, body in zip([client, other], bodies, strict=True)
            ]
            won, lost = sorted((each.result() for each in sent), key=lambda r: r.status_code)
            assert (won.status_code, lost.status_code) == (200, 409)
            frame = won.json()
            assert client.get(path).json() == other.get(path).json() == frame
        other.delete(path)
    refused(client.post(f"{path}/advance", json=here), 404, "discarded")
    assert listed(client) == []
    assert not lobby.folder.file(frame["id"]).exists()


def test_a_kept_match_waits_for_its_own_agent_and_never_loads_it(client, lobby, tmp_path):
    first = Lobby(Roster([FIRST], {"block-2p": offers()["block-2p"]}))
    setup = Setup(preset="block-2p", target=50, bots=["guest-1"])
    match_id = first.add(first.deal(setup))
    while first.find(match_id).game.turn == 0:
        with first.changing(match_id) as match:
            step(match)
    path, here = f"/api/matches/{match_id}", {"position": first.find(match_id).latest}
    refused(client.post(f"{path}/advance", json=here), 503, f"dominoes-rl play {FIRST}")
    assert listed(client)[0]["setup"]["bots"] == [None]

    with another_table(Roster([SECOND, FIRST], first.roster.games)) as other:
        assert other.get(path).json()["setup"]["bots"] == ["guest-2"]
        kept = lobby.folder.file(match_id).read_bytes()
        mark = tmp_path / "started"
        for spec in (f"exec:touch {mark}", "this:s"):
            rewrite(lobby, match_id, bots=[{"spec": spec, "name": spec, "label": "x"}])
            refused(other.post(f"{path}/advance", json=here), 503, "does not offer")
        assert not mark.exists()
        assert "this" not in sys.modules
        lobby.folder.file(match_id).write_bytes(kept)
        assert other.post(f"{path}/advance", json=here).is_success


def test_a_program_is_recognised_under_every_spelling(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder, python = os.path.split(sys.executable)
    monkeypatch.setenv("PATH", folder)
    for name in ("my bot.py", "other.py"):
        (tmp_path / name).touch()
    roster = Roster([f"exec:{python} 'my bot.py' -x"], {"block-2p": offers()["block-2p"]}, 90)
    entry = roster.entry("guest-1")
    for spelling in [
        f'exec:{sys.executable}  "./my bot.py" -x',
        f"EXEC: {folder}/./{python} '../{tmp_path.name}/my bot.py' -x",
    ]:
        assert roster.identified(spelling) is entry
    for other in [f"exec:{python} other.py -x", f"exec:{python} 'my bot.py'", "exec:'", "exec:"]:
        assert roster.identified(other) is None
    assert roster.agent(entry, roster.games["block-2p"].rules).seconds == 90
    monkeypatch.chdir(tmp_path.parent)
    assert roster.identified(entry.identity) is entry


def test_a_match_under_rules_that_are_no_longer_offered_goes_on(client, lobby):
    games = {key: game for key, game in offers(["tiny"]).items() if game.requested}
    first = Lobby(Roster(games=games))
    match_id = first.add(first.deal(Setup(preset=next(iter(games)), target=9, bots=["smart"])))
    assert listed(client)[0]["title"] == "tiny"
    assert go_on(client, client.get(f"/api/matches/{match_id}").json())["position"] == 1


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"version": 2, "rounds": "new"}, "version 2 is newer"),
        ({"rounds": [[0]]}, "its moves are impossible"),
        ({"source": None}, "'source' is missing or damaged"),
        ({"bots": []}, "do not fill 2 seats"),
        ({"rules": {"preset": "rules.toml"}}, "Unknown preset"),
        (None, "not valid JSON"),
    ],
)
def test_a_damaged_file_is_named_and_left_and_blocks_no_other(client, lobby, damage, cause):
    bad, good = start(client)["id"], start(client)["id"]
    if damage:
        rewrite(lobby, bad, **damage)
    else:
        lobby.folder.file(bad).write_bytes(b'{"form\xff')
    reply = client.get(f"/api/matches/{bad}")
    refused(reply, 400, cause)
    assert "Legal" not in reply.text
    rows = {row["id"]: row for row in listed(client)}
    assert (rows[bad]["error"], rows[good]["round"]) == (reply.json()["error"], 1)
    assert str(lobby.folder.file(bad)) in rows[bad]["error"]


def test_a_live_matchs_file_is_for_its_owner_and_is_no_record(client, lobby):
    file = lobby.folder.file(start(client)["id"])
    assert lobby.folder.path.stat().st_mode & 0o077 == 0
    assert json.loads(file.read_text())["source"] not in json.dumps(listed(client)).split('"')
    assert listed(client)[0]["seats"][1]["hand"] is None
    refused(client.post("/api/records", content=file.read_bytes()), 400, "not a match record")
    shutil.copy(file, file.parents[1] / "outside.json")
    with pytest.raises(UnknownMatch):
        lobby.find("../outside")


def test_only_finished_and_watched_matches_make_room(client, lobby, monkeypatch):
    monkeypatch.setattr("dominoes_training.web.lobby.MAX_MATCHES", 2)
    unfinished = [start(client)["id"] for _ in range(4)]
    watched = [start(client, watch=True, bots=["smart"] * 2)["id"] for _ in range(4)]
    kept = set(lobby.folder.last_played())
    assert (kept >= set(unfinished), len(kept & set(watched))) == (True, 2)
    assert {row["id"] for row in listed(client)} == set(unfinished)
    assert all(lobby.find(match_id).secret for match_id in unfinished)


def test_a_full_disk_is_reported_and_the_match_is_written_once_it_has_room(
    client, lobby, monkeypatch
):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    frame = start(client)
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        frame = go_on(client, go_on(client, frame))
    assert "No space left" in frame["unsaved"]
    assert Lobby(lobby.roster).find(frame["id"]).latest == 0
    assert go_on(client, frame)["unsaved"] is None
    assert Lobby(lobby.roster).find(frame["id"]).latest == 3


def test_the_data_folder_is_the_options_the_variables_or_the_users(tmp_path, monkeypatch):
    monkeypatch.setenv("DOMINOES_RL_DATA", str(tmp_path))
    assert (data_folder(), data_folder("~/x")) == (tmp_path, Path.home() / "x")
    monkeypatch.delenv("DOMINOES_RL_DATA")
    assert (data_folder().name, data_folder().is_absolute()) == ("dominoes-rl", True)
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=r"Matches cannot be kept in .*file"):
        play(data=str(tmp_path / "file"), port=0, no_browser=True)


def test_a_page_of_another_offer_is_refused(client, lobby):
    edition = client.get("/api/options").json()["edition"]
    assert client.post("/api/matches", json=DUEL, headers={"Table-Edition": edition}).is_success
    refused(client.post("/api/matches", json=DUEL, headers={"Table-Edition": "x"}), 412, "other")
    assert Lobby(lobby.roster).edition == edition


def test_the_stored_sample_opens(client, lobby):
    lobby.folder.create()
    shutil.copy(SAMPLE, lobby.folder.file("sample"))
    frame = client.get("/api/matches/sample").json()
    assert (frame["round"], [seat["score"] for seat in frame["seats"]]) == (2, [0, 39])
    assert frame["line"] == [[3, 5], [5, 5], [5, 0]]
    assert go_on(client, frame)["position"] == frame["position"] + 1
