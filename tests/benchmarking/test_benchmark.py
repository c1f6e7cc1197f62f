"""The tasks never change, and a score is what the arena would give on their deals."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from dominoes_agents import AgentError, load
from dominoes_agents.networks.shipped import WEIGHTS
from dominoes_env import InputError
from dominoes_training import benchmark, evaluate, exploitability, scoreboard
from dominoes_training.arena import Interrupted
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


def test_the_interval_is_across_seeds_but_never_narrower_than_the_luck_of_their_deals():
    def seeds(*scores):
        return [AgentScore("", None, s, (s - 0.01, s + 0.01), None, None) for s in scores]

    task = TASKS["duel-v1"]
    assert across(task, seeds(0.6, 0.7, 0.8))[1] == pytest.approx((0.4516, 0.9484), abs=1e-4)
    assert across(task, seeds(*[0.7] * 4))[1] == pytest.approx((0.695, 0.705))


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
    ],
)
def test_bad_input_is_refused_by_name(task, agents, options, words):
    with pytest.raises(InputError, match=words):
        benchmark(task, agents, **options)


@pytest.fixture
def run(tmp_path):
    """A stored run, made over into one of `classic-duel` with this history and lineage."""

    def make(steps=512, agents=("master",), earlier=0):
        path = shutil.copytree(DATA / "run-v2", tmp_path / "run")
        shutil.copy(WEIGHTS / "learned-1/classic-duel.safetensors", path / "best.safetensors")
        about = json.loads((path / "run.json").read_text())
        about["history"][-1]["steps"] = steps
        if agents:
            names = agents if isinstance(agents, dict) else dict.fromkeys(agents)
            about["lineage"] = {"earlier_steps": earlier, "agents": names, "complete": True}
        (path / "run.json").write_text(json.dumps(about))
        return path

    return make


@pytest.mark.parametrize(
    ("made", "track", "steps"),
    [
        ({"steps": 2_015_232}, "2M", 2_015_232),
        ({"steps": 2_100_000}, "open", 2_100_000),
        ({"steps": 1_500_000, "earlier": 1_000_000}, "open", 2_500_000),
        ({"earlier": None}, "open", None),
        ({"agents": ["master", "Learned:1"]}, "neither", 512),
        ({"agents": ["search:50"]}, "neither", 512),
        ({"agents": {"/copy": load("learned:1").digest}}, "neither", 512),
        ({"agents": ["/runs/learned"]}, "2M", 512),
        ({"agents": None}, "2M", 512),
    ],
)
def test_a_run_folder_says_which_track_it_kept(run, made, track, steps):
    path = run(**made)
    for spec in (path, path / "best.safetensors"):
        rows = scoreboard(benchmark("duel-v1", spec, matches=2)).rows
        [row] = [each for each in rows if not each.shipped]
        assert (row.track, row.steps, "training used" in row.notes) == (
            track,
            steps,
            track == "neither",
        )


def test_a_run_of_the_first_releases_is_judged_by_its_config(run):
    path = run(agents=None)
    config = path / "config.toml"
    config.write_text(config.read_text().replace('against = "master"', 'against = "learned"'))
    assert benchmark("duel-v1", path, matches=2).breaches == (f"{path}: its training used learned",)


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
