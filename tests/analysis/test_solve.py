"""Solved games: against a linear programme, OpenSpiel, best responses and the arena."""

import hashlib
import json
import signal
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pyspiel
import pytest
import safetensors.numpy
from open_spiel.python.algorithms.exploitability import exploitability as openspiels

from dominoes_agents import load, trained_rules
from dominoes_agents.solver import equilibrium
from dominoes_agents.solver.best_response import best_response_points
from dominoes_agents.solver.solution import FORMAT, Strategy
from dominoes_env import Game, InputError, Rules, Views
from dominoes_training import evaluate, exploitability, solve, train
from tests.analysis.linear_programme import first_rounds, value_and_positions
from tests.arena.test_exploitability import AsPolicy

pytestmark = pytest.mark.filterwarnings("ignore::dominoes_env.RulesWarning")
SAMPLE = Path(__file__).parents[1] / "data/solution-v1.safetensors"
TINY = Rules.resolve("tiny")
SIX_TILES = Rules.preset("block-2p", max_pip=2, hand_size=3)
solved = cache(solve)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"hand_size": 2, "first_opening": "any", "opening": "rotate"},
        {"scoring": "fives", "spinner": True, "first_opening": "any"},
        {"scoring": "fives", "hand_size": 2, "max_pip": 3, "target_score": 5},
        {"hand_size": 2, "blocked_tie": "fewer-tiles", "capicua": 200, "max_pip": 3},
        {"hand_size": 2, "draw": True, "reserve": 2, "all_pips": True},
        {"hand_size": 1},
    ],
    ids=str,
)
def test_the_value_is_that_of_a_linear_programme(changes):
    found = solve(rules := replace(SIX_TILES, **changes), 1e-5)
    assert found.value == pytest.approx(value_and_positions(rules)[0], abs=3e-5)
    assert found.exploitability <= 1e-5
    assert exploitability(found.agent).points == pytest.approx(found.exploitability, abs=2e-6)


def test_positions_are_the_real_choices():
    rules = replace(SIX_TILES, opening="highest-double")
    assert solve(rules).positions == value_and_positions(rules)[1] > 20


@pytest.mark.parametrize(("rules", "value"), [("tiny", 0.8291), ("small", 1.4539)])
def test_the_shipped_games_have_their_known_values(rules, value):
    found = solved(rules)
    assert found.value == pytest.approx(value, abs=3e-4)
    assert 0 < found.exploitability <= 0.001
    assert sum(each.chance for each in found.openings if each.tile) == pytest.approx(1)


def test_openspiel_measures_the_same():
    rough = solve(replace(SIX_TILES, hand_size=2, first_opening="any"), 1.0)
    name = "preset:block-2p;first_opening:any,max_pip=2,hand_size=2,unordered=true"
    game = pyspiel.load_game(f"dominoes_env(rules={name})")
    expected = openspiels(game, AsPolicy(game, rough.agent, True))
    assert rough.exploitability == pytest.approx(expected, rel=1e-3)
    assert expected > 1e-5


class InEveryMirror:
    """Nothing is known of it, so it is asked about each mirror image."""

    skip_forced = True

    def __init__(self, agent):
        self.probabilities_batch = agent.probabilities_batch


def test_single_hands_measure_the_same_in_every_mirror_image():
    rules = replace(TINY, opening="highest-double", scoring="fives", spinner=True)
    rough = solve(rules, 0.05)
    hands = [(seat, sum(1 << i for i in h)) for h in combinations(range(10), 4) for seat in (0, 1)]
    agent = load(InEveryMirror(rough.agent), rules, sample=True)
    best = best_response_points(agent, hands, mixed=True)[:, 0]
    assert best.mean() == pytest.approx(rough.exploitability, abs=1e-5)
    assert best.mean() == pytest.approx(0.019294, abs=1e-4)  # by version 0.2.0's other algorithm


def later_rounds(agent, rival, games):
    """The agent's lead in each match's second round, from a free lead, as the opener or not."""
    leads = {True: [], False: []}
    for seed in range(games):
        game = Game(agent.rules, seed=seed)
        while game.winner is None and (view := game.view(game.turn)).round < 2:
            before = game.scores
            ended = game.step((rival if view.seat else agent).act(view))
            if ended and view.round:
                gains = np.subtract(game.scores, before)
                leads[view.opener == 0].append(gains[0] - gains[1])
    return leads


def test_later_rounds_are_played_as_a_free_lead_is():
    rules = replace(TINY, target_score=100, opening="rotate")
    free = solve(replace(rules, first_opening="any")).value
    found = solve(rules)
    assert (found.openings[-1].tile, found.openings[-1].value) == (None, pytest.approx(free))
    leads = later_rounds(found.agent, found.agent, 300)
    opener = [*leads[True], *np.negative(leads[False])]
    assert np.mean(opener) == pytest.approx(free, abs=3 * np.std(opener) / 300**0.5)


@pytest.mark.parametrize("opening", ["highest-double", "winner", "rotate"])
@pytest.mark.parametrize("first", ["best-tile", "any"])
@pytest.mark.parametrize("tie", ["no-score", "fewer-tiles"])
def test_it_has_every_round_of_a_match(opening, first, tie):
    rules = replace(SIX_TILES, hand_size=2, opening=opening, first_opening=first, blocked_tie=tie)
    [result] = evaluate(solve(rules).agent, "casual", matches=40).results
    assert result.win_rate > 0.4


@pytest.mark.parametrize("rival", ["master", "learned:1"])
def test_nobody_beats_it_in_the_arena(rival):
    [result] = evaluate(rival, solved("small").agent, matches=1000).results
    assert result.points_per_round < result.opponent_points_per_round


def test_a_plays_points_are_what_it_wins():
    found = solved(replace(TINY, first_opening="any"))
    views = Views.of({game.view(0) for game in first_rounds(found.rules)})
    chances, points = found.agent.chances_and_points(views)
    assert (np.isfinite(points) == views.masks).all()
    assert np.nanmax(points, axis=1).mean() == pytest.approx(found.value, abs=0.003)
    assert np.nansum(chances * points, axis=1).mean() == pytest.approx(found.value, abs=0.003)
    assert np.nanmin(points, axis=1).mean() < found.value - 1


def test_threads_give_the_same_file_and_parts_the_same_value(monkeypatch):
    monkeypatch.setattr(equilibrium, "_FEWEST_ENDINGS", 2000)
    one, two = solve(TINY, 0.01), solve(TINY, 0.01, workers=2)
    assert one == two
    assert one.openings[-1].value == pytest.approx(solved("tiny").openings[-1].value, abs=0.01)
    assert exploitability(one.agent).points == pytest.approx(one.exploitability, abs=1e-5)


@pytest.mark.slow
def test_a_cluster_gives_the_same_file(cluster):
    assert solve("tiny", scheduler=cluster[0]) == solved("tiny")


def test_progress_ends_at_what_it_expects():
    told = []
    solve("small", 0.02, progress=lambda *work: told.append(work))
    done, foreseen = np.transpose(told)
    assert (np.diff(done) >= 0).all()
    assert done[-1] == foreseen[-1] == pytest.approx(foreseen[0], rel=0.5)


def stop_at(call):
    calls = iter(range(call, -1, -1))

    def progress(done, foreseen):
        if not next(calls):
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize(("workers", "call"), [(1, 3), (1, 50), (2, 10)])
def test_ctrl_c_keeps_the_solution_so_far(tmp_path, workers, call):
    with pytest.raises(KeyboardInterrupt) as stop:
        solve(TINY, 1e-6, tmp_path / "so-far", workers=workers, progress=stop_at(call))
    kept = stop.value.solution
    assert kept.interrupted
    assert 0 < kept.exploitability < 1
    assert exploitability(tmp_path / "so-far").points == pytest.approx(
        kept.exploitability, abs=1e-5
    )


def test_ctrl_c_at_once_leaves_no_file(tmp_path):
    with pytest.raises(KeyboardInterrupt, match="before there was any solution"):
        solve("small", out=tmp_path / "nothing", progress=stop_at(0))
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
def test_a_signal_ends_the_command_with_the_solution_so_far(tmp_path):
    program = (
        "import sys; from dominoes_training.cli import main, reporting; "
        "reporting.LOG_SECONDS = 0; main()"
    )
    line = [sys.executable, "-c", program, "solve", "--target", "1e-6", "--json", "--out", "kept"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(line, cwd=tmp_path, preexec_fn=heeding, **pipes) as process:
        for _ in range(200):
            process.stderr.readline()
        process.send_signal(signal.SIGINT)
        found = json.loads(process.communicate()[0])
    assert (process.returncode, found["interrupted"]) == (130, True)
    assert load(tmp_path / "kept", "small").digest == found["sha256"]


def test_the_command_writes_an_agent(command, tmp_path):
    path = tmp_path / "tiny.safetensors"
    found = json.loads(command("solve", "--rules", "tiny", "--out", path, "--json")[1])
    assert found == json.loads(solved("tiny").to_json())
    assert found["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    measured = json.loads(command("exploitability", path, "--json")[1])
    assert measured["points"] == pytest.approx(found["exploitability"], abs=1e-6)
    assert (measured["sample"], measured["sha256"]) == (True, found["sha256"])
    assert "wins 0.8291 points" in command("solve", "--rules", "tiny")[1]
    status, _, error = command("solve", "--rules", "tiny", "--out", path)
    assert (status, "exists already" in error) == (2, True)


def test_it_is_an_opponent_in_training(tmp_path):
    settings = {"rules": trained_rules(SAMPLE), "opponents": {str(SAMPLE): 1}, "steps": 64}
    small = {
        "checkpoints": 1,
        "selection.matches": 2,
        "hidden": [2],
        "ppo.n_envs": 8,
        "ppo.n_steps": 8,
    }
    assert train(out=tmp_path, overrides=settings | small).best.steps >= 64


def test_the_stored_sample_still_plays():
    rules = trained_rules(SAMPLE)
    assert rules == replace(SIX_TILES, scoring="fives", spinner=True, blocked_tie="fewer-tiles")
    assert exploitability(SAMPLE).points < 0.001
    assert evaluate(SAMPLE, "casual", matches=100).results[0].win_rate > 0.6


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("classic-duel", "has draws"),
        ("block-3p", "has 3 seats"),
        ("block-2p", r"About 2e\+13 positions .* fit with hand_size = \d"),
        (
            replace(TINY, max_pip=6, hand_size=5),
            r"About [\d,]+ positions need .* GiB .* or max_pip",
        ),
        (Rules(draw=False, max_pip=9, hand_size=27), "too large .* fit with hand_size = "),
    ],
)
def test_other_games_are_refused(rules, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        solve(rules, out=tmp_path / "none")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("target", [0, -1, "nan", "inf", "0,001", True, None, 10**400])
def test_a_target_is_a_positive_number(target):
    with pytest.raises(InputError, match="target must be a number of points"):
        solve("tiny", target)


def test_a_target_out_of_reach_ends_with_what_was_measured(monkeypatch, caplog):
    monkeypatch.setattr("dominoes_training.solver.solving.MAX_ITERATIONS", 10)
    found = solve(TINY, 1e-12)
    assert (found.iterations, found.exploitability > 0.001) == (10, True)
    assert "single precision" in caplog.text


def test_other_rules_are_refused():
    with pytest.raises(InputError, match=r"other rules, with .*max_pip 2, not 3"):
        load(SAMPLE, "tiny")
    agent, other = solved("tiny").agent, replace(TINY, blocked_score="difference")
    with pytest.raises(InputError, match="blocked_score rivals, not difference"):
        evaluate(agent, rules=other)
    game = Game(other, seed=0)
    with pytest.raises(InputError, match="other rules"):
        agent.act(game.view(game.turn))


def test_the_target_may_differ_unless_plays_score(tmp_path):
    solve(SIX_TILES, out=tmp_path / "six")
    assert evaluate(tmp_path / "six", rules=replace(SIX_TILES, target_score=5), matches=2).results
    with pytest.raises(InputError, match="target_score 100, not 5"):
        load(SAMPLE, replace(trained_rules(SAMPLE), target_score=5))


def rewritten(**changes):
    """With a checksum that fits."""
    strategy = Strategy(**safetensors.numpy.load_file(SAMPLE))
    changed = {name: change(getattr(strategy, name)) for name, change in changes.items()}
    return strategy._replace(**changed).to_bytes(trained_rules(SAMPLE))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:-10], "truncated"),
        (lambda data: data[:-1] + b"\x09", "checksum"),
        (lambda data: data.replace(b": 100", b": 101"), "checksum"),
        (lambda data: data.replace(b'version\\": 1', b'version\\": 2'), "version 2 is newer"),
        (lambda data: data.replace(b'"keys"', b'"kays"'), "damaged"),
        (lambda _: safetensors.numpy.save({}, {FORMAT: "[1"}), "header is damaged"),
        (lambda _: rewritten(counts=lambda counts: counts + 1), "do not fit"),
        (lambda _: rewritten(chances=lambda chances: chances * np.nan), "do not fit"),
        (lambda _: rewritten(keys=lambda keys: keys + 1), "No round under the rules"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage, cause):
    (path := tmp_path / "solution.safetensors").write_bytes(damage(SAMPLE.read_bytes()))
    with pytest.raises(InputError, match=cause):
        exploitability(path)


def test_a_solution_that_cannot_be_written_is_still_shown(command, monkeypatch):
    def write(data):
        raise InputError("No space left on device.")

    monkeypatch.setattr("dominoes_training.solver.solving.new_file", lambda _: nullcontext(write))
    status, printed, errors = command("solve", "--rules", "tiny", "--target", 0.1, "--out", "mine")
    assert (status, errors) == (2, "Error: No space left on device.\n")
    assert "the opener of a first round wins 0.8" in printed
    assert "It is in" not in printed
