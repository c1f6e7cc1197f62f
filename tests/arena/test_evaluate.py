import csv
import io
import json
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from dominoes_agents import AgentError, load
from dominoes_env import InputError, Rules
from dominoes_training.arena import Interrupted, compare, evaluate, read_records, replay, tournament
from tests.arena.bots import Heaviest

DATA = Path(__file__).parents[1] / "data"


@pytest.mark.parametrize("preset", ["classic-duel", "block-3p", "partners"])
def test_every_figure_equals_a_count_from_the_records(tmp_path, preset):
    rules = Rules.preset(preset, target_score=40)
    sides, path = rules.sides, tmp_path / "games.jsonl"
    (result,) = evaluate("smart", "casual", rules=rules, matches=30 * sides, record=path).results
    records = list(read_records(path))
    won, opened, points, lengths, rival_points, rounds = [], [], [], [], 0, []
    for number, record in enumerate(records):
        side = number % sides
        assert [name == "smart" for name in record.players] == [
            seat % sides == side for seat in range(rules.players)
        ]
        for mine, firsts in zip(record.rounds, records[number - side].rounds, strict=False):
            assert mine.deal == firsts.deal
        endings = [move for move in replay(record) if move.result]
        won.append(endings[-1].winner % sides == side)
        opened.append(endings[0].result.opener % sides == side)
        points.append(endings[-1].scores[side])
        lengths.append(len(endings))
        rival_points += sum(endings[-1].scores[:sides]) - points[-1]
        for ending in (move.result for move in endings):
            mine = ending.winner is not None and ending.winner % sides == side
            rounds.append((ending.opener % sides == side, mine, ending.blocked))
    won, opened, (led, took, blocked) = np.array(won), np.array(opened), np.array(rounds).T
    by_group = won.reshape(-1, sides)

    assert len({record.rounds[0].deal for record in records}) == 30
    assert (result.matches, result.rounds) == (len(records), len(rounds))
    assert result.win_rate == won.mean()
    assert result.ci95[0] < result.win_rate < result.ci95[1]
    assert list(result.group_wins) == np.bincount(by_group.sum(1), minlength=sides + 1).tolist()
    assert [seat.win_rate for seat in result.by_seat] == by_group.mean(0).tolist()
    assert (result.opening.matches, result.opening.win_rate) == (opened.sum(), won[opened].mean())
    assert result.not_opening.win_rate == won[~opened].mean()
    assert result.round_win_rate_opening == took[led].mean()
    assert result.round_win_rate_not_opening == took[~led].mean()
    assert result.blocked_share == blocked.mean()
    assert result.points_per_round == sum(points) / len(rounds)
    assert result.opponent_points_per_round == rival_points / len(rounds) / (sides - 1)
    assert result.duplicate_saving == pytest.approx(1 - by_group.mean(1).var() * sides / won.var())
    residuals = (points - result.points_per_round * np.array(lengths)).reshape(-1, sides).sum(1)
    reach = 2.045 * residuals.std(ddof=1) * 30**0.5 / sum(points)  # with Student's t for 30 groups
    logs = np.log(np.array(result.points_ci95) / result.points_per_round)
    assert logs == pytest.approx([-reach, reach], rel=1e-3)


def test_intervals_cover_in_real_play():
    rules = Rules.preset("classic-duel", target_score=20)
    truth = evaluate("smart", "casual", rules=rules, matches=200_000).results[0]
    runs = [
        evaluate("smart", "casual", rules=rules, matches=400, seed=seed).results[0]
        for seed in range(1, 201)
    ]
    assert 0.92 <= np.mean([r.ci95[0] <= truth.win_rate <= r.ci95[1] for r in runs]) <= 0.99
    points = truth.points_per_round
    assert 0.91 <= np.mean([r.points_ci95[0] <= points <= r.points_ci95[1] for r in runs]) <= 0.99


@pytest.mark.parametrize("bot", ["casual", "master"])
@pytest.mark.parametrize(("rules", "even"), [("classic-duel", 1 / 2), ("draw-3p", 1 / 3)])
def test_a_bot_against_itself_gets_exactly_its_share(bot, rules, even):
    (result,) = evaluate(bot, bot, rules=rules, matches=600).results
    assert result.win_rate == even
    assert even - 0.02 < result.ci95[0] < even < result.ci95[1] < even + 0.02


@pytest.mark.parametrize(
    "contest",
    [
        lambda **options: evaluate(["smart", "casual"], ["master", "casual"], **options),
        lambda **options: tournament(["smart", "casual"], **options),
        lambda **options: compare("master", "casual", margin=0.1, **options),
    ],
)
def test_results_do_not_depend_on_workers_or_batches(contest, limit_jobs):
    reports = set()
    for workers, job_matches in [(1, 7), (2, 100), (3, 4096), (1, 4096)]:
        limit_jobs(job_matches)
        reports.add(contest(rules="draw-3p", matches=300, seed=5, workers=workers).to_json())
    assert len(reports) == 1
    other = contest(rules="draw-3p", matches=300, seed=6).to_json()
    assert json.loads(other)["results"] != json.loads(reports.pop())["results"]


def test_records_do_not_depend_on_workers_and_change_no_result(tmp_path, limit_jobs):
    def run(**options):
        return evaluate(["smart", "casual"], matches=12, **options)

    one, two = tmp_path / "one", tmp_path / "two"
    plain, recorded = run(), run(record=one)
    limit_jobs(2)
    assert plain == recorded == run(record=two, workers=2)
    assert one.read_bytes() == two.read_bytes()


@pytest.mark.slow
def test_a_python_agent_plays_the_same_in_worker_processes():
    def run(**options):
        agents = ["tests.arena.bots:heaviest", Heaviest()]
        return evaluate(agents, matches=20, fresh_deals=False, **options).results

    named, given = run(workers=2)
    assert (named, given) == run()
    assert named.points_per_round == given.points_per_round


@pytest.mark.slow
def test_an_agent_that_cannot_reach_or_kills_a_worker_is_a_clear_error():
    held = Heaviest()
    held.lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent to other processes"):
        evaluate(held, workers=2)
    with pytest.raises(InputError, match="worker process died"):
        evaluate("tests.arena.bots:crash", matches=2, workers=2)


@pytest.mark.parametrize(("bot", "cause"), [("cheat", "pass"), ("broken", "no such tile")])
def test_a_failing_agent_is_named_with_the_position(bot, cause):
    with pytest.raises(AgentError, match=f"bots:{bot}") as caught:
        evaluate(f"tests.arena.bots:{bot}", matches=4)
    assert cause in str(caught.value)
    assert "hand" in str(caught.value)


def test_an_agent_is_read_once_for_its_rules_and_for_play():
    made = []

    class Counted(Heaviest):
        def __init__(self):
            made.append(self)

    evaluate(Counted, Counted, matches=2)
    assert len(made) == 1


def test_matches_are_rounded_up_to_whole_groups():
    assert evaluate("smart", rules="draw-3p", matches=10).results[0].matches == 12
    assert evaluate("smart", matches=1).results[0].matches == 2


def test_loaded_agents_bring_their_rules_and_keep_distinct_names():
    bots = [load("smart", "block-3p"), load("smart", "block-3p")]
    report = evaluate(bots, matches=3)
    assert report.rules.name == "block-3p"
    assert [result.agent for result in report.results] == ["smart", "smart (2)"]
    with pytest.raises(InputError, match=r"different rules \(block-3p, partners\)"):
        evaluate(bots, load("smart", "partners"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"matches": 0}, "matches must be"),
        ({"matches": 1e13}, "1,000,000,000,000"),
        ({"seed": -1}, "seed must be"),
        ({"workers": 0}, "workers must be"),
        ({"against": ["master"] * 200_001}, "limit of 200,000"),
        ({"sample": "no"}, "sample must be"),
        ({"worker": 2}, "Did you mean 'workers'"),
        ({"against": []}, "at least one opponent"),
        ({"against": "mastr"}, "Did you mean 'master'"),
        ({"checkpoints": True}, "needs a run folder"),
        ({"scheduler": "8786"}, "must be an address"),
        ({"scheduler": "tcp://127.0.0.1:8786", "workers": 2}, "not both"),
        ({"record": "no/such/folder/games.jsonl"}, "cannot be written"),
    ],
)
def test_bad_options_name_their_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        evaluate("smart", **options)


def test_a_record_never_replaces_a_file_and_a_failure_leaves_no_empty_one(tmp_path):
    (kept := tmp_path / "kept").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        evaluate("smart", record=kept)
    with pytest.raises(AgentError):
        evaluate("tests.arena.bots:broken", record=tmp_path / "new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept", "mine")]


def interrupt_at(limit):
    def progress(played, planned):
        if played >= limit:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_gives_what_a_shorter_run_would_have(workers, limit_jobs):
    limit_jobs(2)
    agents = ["smart", "casual"]
    with pytest.raises(Interrupted) as caught:
        evaluate(agents, matches=10**9, workers=workers, progress=interrupt_at(200))
    assert caught.value.report.interrupted
    assert caught.value.report.results == evaluate(agents, matches=100).results


def test_memory_does_not_grow_with_the_matches():
    def peak(matches):
        tracemalloc.start()
        evaluate("casual", "casual", rules=Rules(target_score=1), matches=matches)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(500_000) < 1.2 * peak(100_000)


def test_tournament_ratings_are_anchored_at_master_and_cells_mirror():
    report = tournament(["casual", "smart"], matches=2000)
    master, smart, casual = report.ratings
    assert (master.agent, master.elo) == ("master", 0)
    assert (smart.agent, casual.agent) == ("smart", "casual")
    assert casual.ci95[1] < smart.ci95[0] < smart.elo < smart.ci95[1] < -300
    cells = {(result.agent, result.opponent): result for result in report.results}
    assert len(cells) == 6
    for (agent, opponent), result in cells.items():
        mirror = cells[opponent, agent]
        assert result.win_rate + mirror.win_rate == pytest.approx(1)
        assert result.by_seat[0].win_rate + mirror.by_seat[1].win_rate == pytest.approx(1)
        assert result.points_per_round == mirror.opponent_points_per_round
    with pytest.raises(InputError, match="besides master"):
        tournament(["Master"])


@pytest.mark.parametrize("rules", ["classic-duel", "classic-4p"])
def test_compare_stops_early_and_is_symmetric(rules):
    forth, back = compare("master", "smart", rules=rules), compare("smart", "master", rules=rules)
    assert (forth.verdict, back.verdict) == ("stronger", "weaker")
    assert forth.matches_played == back.matches_played < 3000
    assert forth.results == back.results[::-1]
    assert forth.score == pytest.approx(
        (1 + forth.results[0].win_rate - back.results[0].win_rate) / 2
    )


def test_compare_finds_level_agents_and_admits_running_out(tmp_path):
    level = compare("master", "master", margin=0.1, record=tmp_path / "games")
    assert level.verdict == "level"
    assert len(list(read_records(tmp_path / "games"))) == level.matches_played
    short = compare("master", "smart", matches=20)
    assert (short.verdict, short.matches_played) == ("undecided", 20)
    with pytest.raises(InputError, match="margin must be a number"):
        compare("master", "smart", margin=float("nan"))


@pytest.mark.parametrize(
    ("name", "contest"),
    [
        ("evaluation", lambda: evaluate("smart", "casual", matches=100, seed=1)),
        ("tournament", lambda: tournament("smart", matches=100, seed=1)),
        ("comparison", lambda: compare("master", "smart", margin=0.1, seed=1)),
    ],
)
def test_the_stored_reports_are_still_what_their_calls_give(name, contest):
    stored = json.loads((DATA / f"{name}-v1.json").read_text())
    fresh = json.loads(contest().to_json(), parse_float=lambda text: pytest.approx(float(text)))
    # These stored intervals covered too seldom. test_statistics.py checks the present ones.
    mended = [
        "points_ci95",
        *["ci95", "by_seat", "opening", "not_opening"] * (name == "comparison"),
    ]
    pairs = list(zip(fresh["results"], stored["results"], strict=True))
    assert all(new.keys() >= old.keys() for new, old in pairs)
    fresh["results"] = [{k: (old if k in mended else new)[k] for k in old} for new, old in pairs]
    assert {key: fresh[key] for key in stored} | {"versions": stored["versions"]} == stored


def test_the_stored_csv_is_too():
    report = evaluate("smart", "casual", matches=100, seed=1)
    (stored,) = csv.DictReader(io.StringIO((DATA / "evaluation-v1.csv").read_text()))
    (fresh,) = csv.DictReader(io.StringIO(report.to_csv()))
    assert fresh.keys() >= stored.keys()
    assert float(fresh["ci95_low"]) == pytest.approx(float(stored["ci95_low"]))
    assert (fresh["win_rate"], fresh["seed"]) == (stored["win_rate"], "1")
