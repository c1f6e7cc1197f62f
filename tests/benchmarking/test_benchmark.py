"""The tasks never change, and a score is what the arena would give on their deals."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from dominoes_agents import AgentError, load
from dominoes_agents.networks.shipped import WEIGHTS
from dominoes_env import InputError
from dominoes_training import benchmark, evaluate, exploitability, scoreboard
from dominoes_training.arena import Interrupted
from dominoes_training.arena.intervals import interval
from dominoes_training.benchmarking.measuring import AgentScore, across
from dominoes_training.benchmarking.tasks import MATCHES, TASKS

DATA = Path(__file__).parents[1] / "data"
PINNED = json.loads((DATA / "tasks-v1.json").read_text())


class Watcher:
    """Notes the hand that it is dealt in each match's first round."""

    def __init__(self):
        self.hands = set()

    def act(self, view):
        if not view.round and all(seat != view.seat for seat, _ in view.history):
            self.hands.add(view.hand)
        return view.legal_actions[0]


def fingerprint(name):
    watcher = Watcher()
    watched = benchmark(name, watcher, matches=12) if TASKS[name].scored else None
    found = benchmark(name, "smart", matches=100)
    return {
        "rules": found.rules.to_dict(),
        "deals": watched and hashlib.sha256(repr(sorted(watcher.hands)).encode()).hexdigest()[:16],
        "pairings": [
            [r.opponent, r.partner, r.matches, r.win_rate, r.rounds] for r in found.results
        ],
        "score": round(found.score, 9),
    }


@pytest.mark.parametrize("name", TASKS)
def test_a_task_is_as_it_was_published(name):
    assert (MATCHES, fingerprint(name)) == (10_000, PINNED[name])


def test_no_two_pairings_share_a_deal_and_evaluate_reaches_none():
    watcher, other = Watcher(), Watcher()
    benchmark("duel-v1", watcher, matches=10)
    assert len(watcher.hands) == 40
    for seed in range(8):
        evaluate(other, ["master", "casual"], matches=10, seed=seed, fresh_deals=True)
    assert not watcher.hands & other.hands


def test_fewer_matches_are_the_first_and_company_changes_no_score():
    few, more = Watcher(), Watcher()
    benchmark("duel-v1", few, matches=4)
    both = benchmark("duel-v1", ["smart", more], matches=20, workers=1)
    assert few.hands < more.hands
    alone = benchmark("duel-v1", "smart", matches=20, workers=2)
    assert (both.agents[0], both.results[:4]) == (alone.agents[0], alone.results)
    assert both.score == pytest.approx((both.agents[0].score + both.agents[1].score) / 2)


def test_sampling_is_for_the_agent_alone_and_the_bots_keep_their_names():
    greedy, sampled = (benchmark("duel-v1", "master", matches=60, sample=s) for s in (False, True))
    assert greedy.results == sampled.results
    assert [each.opponent for each in greedy.results] == ["master", "casual", "smart", "learned:2"]


def test_a_small_game_is_scored_by_exact_exploitability():
    found = benchmark("small-v1", "master", matches=2)
    points = exploitability("master", rules="small").points
    assert (found.score, found.ci95) == (points, (points, points))


def test_teamwork_is_the_mean_over_the_partners():
    found = benchmark("teamwork-v1", "master", matches=100)
    assert found.score == pytest.approx(sum(each.win_rate for each in found.results) / 4)
    widest = max(each.ci95[1] - each.ci95[0] for each in found.results)
    assert 0.4 * widest < found.ci95[1] - found.ci95[0] <= 0.5 * widest


@pytest.mark.parametrize("seeds", [2, 3, 5])
@pytest.mark.parametrize(("spread", "shared"), [(0, 1), (0, 0.7), (0.03, 0.7), (0.1, 0)])
def test_the_interval_covers_the_true_mean_of_seeds_that_share_their_deals(seeds, spread, shared):
    rng, trials, matches = np.random.default_rng(seeds), 200, 200
    luck = rng.random((trials, seeds, matches))
    luck = np.where(rng.random((trials, 1, matches)) < shared, luck[:, :1], luck)
    wins = (luck < rng.normal(0.6, spread, (trials, seeds, 1))).sum(2)
    limits = interval([[matches - won, won] for won in range(matches + 1)])
    covered = 0
    for trial in wins:
        agents = [AgentScore("", None, w / matches, tuple(limits[w]), None, None) for w in trial]
        low, high = across(TASKS["duel-v1"], agents)[1]
        covered += low <= 0.6 <= high
    assert covered >= 0.93 * trials


def test_seeds_that_play_alike_get_the_interval_of_one():
    one, five = (benchmark("duel-v1", [First() for _ in range(n)], matches=20) for n in (1, 5))
    assert five.ci95 == pytest.approx(one.ci95)


@pytest.mark.parametrize(
    ("task", "agents", "options", "words"),
    [
        ("duel-v2", "smart", {}, "Unknown task 'duel-v2'. Did you mean 'duel-v1'"),
        ("duel-v1", WEIGHTS / "learned-1/draw-2p.safetensors", {}, "other rules.*in opening"),
        ("table-v1", DATA / "run-v2", {}, "run-v2' was made for other rules.*players"),
        ("duel-v1", [], {}, "at least one agent"),
        ("duel-v1", ["smart", "smart"], {}, "given twice"),
        ("duel-v1", ["learned", "learned:2"], {}, "given twice"),
        ("duel-v1", "smart", {"matches": 10_001}, "from 1 to 10,000"),
        ("duel-v1", "smart", {"name": " "}, "some text"),
        ("duel-v1", "smart", {"command": "make\x1b[2J"}, "command cannot hold control"),
        ("duel-v1", "smart", {"aids": "luck"}, "Unknown aid 'luck'"),
        ("duel-v1", "smart", {"aids": ["none", "selected"]}, "not both"),
    ],
)
def test_bad_input_is_refused_by_name(task, agents, options, words):
    with pytest.raises(InputError, match=words):
        benchmark(task, agents, **options)


def test_an_agent_for_other_rules_is_refused_also_once_it_is_loaded():
    path = WEIGHTS / "learned-1/block-2p.safetensors"
    for spec in (path, f"search:2@{path}"):
        with pytest.raises(InputError, match=r"made for other rules.*in draw"):
            benchmark("duel-v1", load(spec, "block-2p"), matches=2)


def test_an_agent_is_read_once():
    class Counted(Watcher):
        made = 0

        def __init__(self):
            super().__init__()
            Counted.made += 1

    benchmark("duel-v1", Counted, matches=2)
    assert Counted.made == 1


def test_an_agent_with_only_probabilities_draws_from_them_and_its_row_says_so():
    class Even:
        def probabilities_batch(self, views):
            return views.masks / views.masks.sum(1, keepdims=True)

    for sample, drawn in [(None, True), (False, False)]:
        found = benchmark("duel-v1", Even(), matches=2, sample=sample)
        [row] = [each for each in scoreboard(found).rows if not each.shipped]
        assert ("samples its moves" in row.notes) == drawn


class First:
    def act_batch(self, views):
        return views.masks.argmax(1)


def test_exact_scores_are_kept_when_a_later_seed_fails_and_equal_ones_get_no_interval():
    class Broken:
        def act_batch(self, views):
            raise RuntimeError("no weights")

    with pytest.raises(AgentError, match="no weights") as failed:
        benchmark("small-v1", [First(), First(), Broken()], matches=2)
    found = failed.value.report
    assert ([each.score for each in found.agents], found.ci95) == ([found.score] * 2, None)
    board = scoreboard(found)
    assert (board.rows[-1].name, board.rows[-1].ranked) == ("First", False)
    assert f"First,{found.score},,," in board.to_csv()
    assert f"| First | {found.score:.3f} | - | 2 |" in board.to_markdown()


def test_a_result_is_kept_when_another_job_takes_its_file(command, tmp_path, monkeypatch):
    def meanwhile(*arguments, **options):
        (tmp_path / "r.json").write_text("theirs")
        return benchmark(*arguments, **options)

    monkeypatch.setattr("dominoes_training.benchmark", meanwhile)
    line = ["benchmark", "duel-v1", "smart", "--matches", "2", "--json"]
    status, shown, _ = command(*line, "--out", tmp_path / "r.json")
    assert (status, (tmp_path / "r.json").read_text()) == (2, "theirs")
    assert shown == (tmp_path / "r-2.json").read_text()


def test_what_is_finished_is_kept_after_a_stop_or_a_failure():
    def stop(played, planned):
        if played > 20:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as stopped:
        benchmark("duel-v1", "smart", progress=stop)
    found = stopped.value.report
    assert (found.interrupted, found.score) == (True, found.results[0].win_rate)
    assert any("stopped before its end" in row.notes for row in scoreboard(found).rows)

    class Tires(Watcher):
        def act(self, view):
            return super().act(view) if len(self.hands) < 10 else 1 / 0

    with pytest.raises(AgentError, match="ZeroDivisionError") as failed:
        benchmark("duel-v1", Tires())
    assert failed.value.report.results


def test_the_commands_save_a_result_and_show_it_beside_the_shipped(command, tmp_path):
    assert all(name in command("benchmark")[1] for name in TASKS)
    out = tmp_path / "mine.json"
    line = ["benchmark", "duel-v1", "smart", "--matches", "20", "--name", "Mine", "--out", out]
    status, shown, _ = command(*line)
    assert (status, json.loads(out.read_text())["name"]) == (0, "Mine")
    assert command("scoreboard", out)[1] == shown
    assert "Mine: only the first 20 matches" in shown
    assert "learned:2" in shown
    status, _, error = command(*line)
    assert (status, "exists already" in error) == (2, True)


if __name__ == "__main__":  # for a new task; the others must come out as they are
    (DATA / "tasks-v1.json").write_text(json.dumps({name: fingerprint(name) for name in TASKS}))
