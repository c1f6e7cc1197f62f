import csv
import hashlib
import inspect
import io
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from rich.console import Console

from dominoes_env import InputError, Rules, RulesWarning
from dominoes_training.arena import (
    compare,
    evaluate,
    plot,
    read_records,
    replay,
    tabulate,
    tournament,
)
from dominoes_training.cli import reporting
from dominoes_training.files import new_file
from tests.arena.bots import Heaviest

SAMPLE = Path(__file__).parents[1] / "data" / "match-v1.jsonl"


def test_json_is_all_that_reaches_standard_output(command):
    status, out, err = command("evaluate", "tests.arena.bots:chatty", "--matches", "1e1", "--json")
    results = json.loads(out)["results"]
    assert (status, "thinking" in err) == (0, True)
    assert [each["opponent"] for each in results] == ["casual", "smart", "master"]
    assert all(each["matches"] == 10 and len(each["ci95"]) == 2 for each in results)


@pytest.mark.slow
def test_what_an_agent_prints_in_a_worker_stays_out_of_the_json():
    arguments = [
        "evaluate",
        "tests.arena.bots:chatty",
        "--matches",
        "4",
        "--workers",
        "2",
        "--json",
    ]
    out = subprocess.check_output([sys.executable, "-m", "dominoes_training", *arguments])
    assert len(json.loads(out)["results"]) == 3


def test_a_run_is_played_on_its_own_rules_and_reports_its_hash(command, run):
    arguments = ["evaluate", run, "--against", "casual", "--matches", 300, "--json"]
    greedy, sampled = (json.loads(command(*arguments, *more)[1]) for more in ([], ["--sample"]))
    digest = hashlib.sha256((run / "best.safetensors").read_bytes()).hexdigest()
    assert (greedy["preset"], greedy["sha256"]) == ("block-3p", {str(run): digest, "casual": None})
    assert (greedy["sample"], sampled["sample"]) == (False, True)
    assert greedy["results"] != sampled["results"]


def test_a_run_warns_under_other_rules_and_is_refused_another_layout(command, run):
    with pytest.warns(RulesWarning):
        evaluate(run, rules="draw-3p", matches=3)
    status, _, err = command("evaluate", run, "--rules", "classic-duel")
    assert (status, "layout" in err) == (2, True)


def test_every_checkpoint_of_a_run_makes_a_learning_curve(command, run, tmp_path):
    report = evaluate([run, "smart"], ["casual", "master"], matches=30, checkpoints=True)
    results = [result for result in report.results if result.opponent == "casual"]
    assert [result.steps for result in results] == [1000, 2000, 10_000, None]
    (axes,) = plot(report).axes
    assert axes.lines[0].get_xydata().tolist() == [[r.steps, 100 * r.win_rate] for r in results[:3]]
    band = set(axes.collections[0].get_paths()[0].vertices[:, 1])
    assert band == {100 * limit for result in results[:3] for limit in result.ci95}
    picture = tmp_path / "curve.PNG"
    assert command("evaluate", run, "--checkpoints", "--matches", 3, "--plot", picture)[0] == 0
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_several_runs_are_seeds_and_each_group_has_a_curve(run):
    other = shutil.copytree(run, run.with_name("other"))
    _, second, third = sorted(other.glob("*/*.safetensors"))
    third.replace(second)  # so it differs at 2,000 steps, and ends there
    report = evaluate([run, other], "casual", matches=300, checkpoints=True)
    (axes,) = plot(report).axes
    one, two = report.results[:2], report.results[3:]
    means = [[a.steps, 50 * (a.win_rate + b.win_rate)] for a, b in zip(one, two, strict=True)]
    assert axes.lines[0].get_xydata() == pytest.approx(np.array(means))
    limits = 100 * np.array([*one[1].ci95, *two[1].ci95])
    band = {y for x, y in axes.collections[0].get_paths()[0].vertices if x == 2000}
    assert (band, len(set(limits))) == ({min(limits), max(limits)}, 4)
    assert axes.get_legend_handles_labels()[1] == ["the mean of 2 runs against casual", "even"]

    report = evaluate(groups={"a": run, "b": other}, matches=3, checkpoints=True)
    assert report.groups[1].agents == (str(second),)
    labels = plot(report).axes[0].get_legend_handles_labels()[1]
    assert labels == ["a against master", "b against master", "even"]


def test_the_short_csv_has_the_main_columns_of_the_full_one(command):
    arguments = "tournament", "smart", "--matches", 20
    full, short = (
        list(csv.DictReader(io.StringIO(command(*arguments, form)[1])))
        for form in ("--csv", "--short-csv")
    )
    assert short == [{column: row[column] for column in short[0]} for row in full]
    assert {"agent", "win_rate", "ci95_low", "agent_elo"} < set(short[0])
    assert len(short[0]) <= 13


def test_a_full_disk_is_refused_at_once_or_keeps_the_finished_matches(command, tmp_path):
    resource = pytest.importorskip("resource")
    arguments = "evaluate", "smart", "--json", "--record", tmp_path / "games", "--matches"
    command(*arguments, 2)  # so that all is compiled before the disk is full
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (0, 10):
        (tmp_path / "games").unlink(missing_ok=True)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            status, out, err = command(*arguments, 10_000)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert (status, "cannot be written" in err, '"win_rate"' in out) == (2, True, room > 0)
        assert not list(tmp_path.iterdir())


def test_a_name_that_is_taken_meanwhile_costs_neither_file(tmp_path):
    def two_jobs():
        with new_file(tmp_path / "a.json") as write:
            (tmp_path / "a.json").write_text("theirs")
            write(b"ours")

    with pytest.raises(InputError, match=r"this is in .*a-2\.json"):
        two_jobs()
    found = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert found == {"a.json": "theirs", "a-2.json": "ours"}


@pytest.mark.parametrize("function", [evaluate, tournament, compare, replay])
def test_help_spells_out_no_long_type(function):
    assert len(str(inspect.signature(function))) < 450


@pytest.mark.parametrize("contest", [evaluate, tournament])
def test_names_stay_text(contest):
    import matplotlib

    names = ["=SUM(A1)", " @x", "[bold]b[/]", r"$\nope$", 'a,"b"', ":smile:", "x\n\x1b[2J"]
    shown = [*names[:-1], r"x\n\x1b[2J"]
    agents = [SimpleNamespace(name=name, act=Heaviest().act) for name in names]
    report = contest(agents, rules=Rules(target_score=1), matches=2)
    cells = {row["agent"] for row in csv.DictReader(io.StringIO(report.to_csv()))}
    assert cells - {"master"} == {"'=SUM(A1)", "' @x", *shown[2:]}
    Console(file=(text := io.StringIO()), width=200).print(tabulate(report))
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        plot(report).savefig(image := io.BytesIO(), format="svg")
    drawn = "".join(ElementTree.fromstring(image.getvalue()).itertext())
    assert all(name in text.getvalue() and name in drawn for name in shown)


def test_tournament_and_compare_say_what_they_found(command):
    _, out, _ = command("tournament", "casual", "--matches", 2)
    assert "anchor" in out
    assert "below" in out  # casual won nothing, so nothing bounds it from below
    rows = csv.DictReader(io.StringIO(command("tournament", "smart", "--matches", 99, "--csv")[1]))
    assert [float(row["agent_elo"]) < -200 for row in rows] == [False, True]
    assert "master is stronger than smart" in command("compare", "smart", "master")[1]
    assert "are level" in command("compare", "smart", "smart")[1]
    _, out, _ = command("compare", "smart", "master", "--matches", 10)
    assert "Undecided after 10 matches" in out
    assert "ran out" in out
    row, _ = csv.DictReader(io.StringIO(command("compare", "smart", "master", "--csv")[1]))
    assert row["test_verdict"] == "weaker"


def test_replay_prints_every_move_and_the_agents_probabilities(command):
    _, out, _ = command("replay", SAMPLE, "--agent", "casual")
    lines = [" ".join(line.split()) for line in out.splitlines()]
    moves = sum(len(each.actions) for each in next(read_records(SAMPLE)).rounds)
    assert sum(line[:1].isdigit() for line in lines) == moves
    third = lines.index("3 1 6 3 1-3 right 1-3 0-4 2-4 3-5 0-6 2-6")
    assert lines[third + 1] == "agent: 1-3 right 25%, 3-5 right 25%, 0-6 left 25%, 2-6 left 25%"
    assert lines[-3:] == [
        "Domino: seat 1 scores 10. Scores: 0, 34.",
        "",
        "The match goes to seat 1 (casual).",
    ]
    assert "goes to seat 1 (master)" in command("replay", SAMPLE, "--match", 2)[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["evaluate", "smart", "--json", "--csv"], "not both"),
        (["evaluate", "smart", "--matches", "many"], "matches must be"),
        (["evaluate", "smart", "--plot", "curve.gif"], "plot format"),
        (["evaluate", "smart", "--plot", "kept.png"], "exists already"),
        (["evaluate", "smrt", "--plot", "new.png", "--record", "new"], "Did you mean 'smart'"),
        (["evaluate", "kept.png"], "another format"),
        (
            ["compare", "smart", "master", "--alpha", "5"],
            "alpha must be a number from 0.000001 to 0.25",
        ),
        (["compare", "smart", "master", "--plot", "new.png"], "No such option"),
        (["evaluate", "smart", "--plot", "new.png", "--record", "new.png"], "a file each"),
        (["replay", "kept.png"], "line 1: not valid JSON"),
    ],
)
def test_a_mistake_exits_2_and_changes_no_file(command, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    Path("kept.png").write_text("mine, all mine")
    status, out, err = command(*arguments)
    assert (status, out) == (2, "")
    assert cause in err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine, all mine"]


def test_ctrl_c_reports_the_finished_matches(tmp_path):
    record = tmp_path / "games.jsonl"
    arguments = ["evaluate", "smart", "--matches", "1e9", "--workers", "2", "--json", "--record"]
    with subprocess.Popen(
        [sys.executable, "-m", "dominoes_training", *arguments, record],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not (record.exists() and record.stat().st_size > 50_000):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        report = json.loads(process.communicate()[0])
    assert (process.returncode, report["interrupted"]) == (130, True)
    assert 0 < report["results"][0]["matches"] <= len(record.read_text().splitlines())
    assert record.read_text().endswith("}]}\n")


def test_a_small_evaluate_imports_nothing_heavy():
    script = (
        "import sys; from dominoes_training.cli import app;"
        "app(['evaluate', 'smart', '--matches', '2'], standalone_mode=False);"
        "assert not {'torch', 'matplotlib', 'scipy.stats', 'distributed'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)


def test_the_time_to_go_leaves_out_the_wait_for_compiling(capsys, monkeypatch):
    clock = iter([0, 1, 60, 65, 70])  # the first pairing needs none, and the second does
    monkeypatch.setattr(reporting, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    with reporting.progress_of("matches") as progress:
        for played in (1, 2, 502, 1002):
            progress(played, 3002)
    assert capsys.readouterr().err.splitlines() == [
        "2 of 3,002 matches",
        "1,002 of 3,002 matches, about 20 s to go",
    ]


def test_shipped_rules_are_called_by_their_name(command, tmp_path):
    few = ["--against", "casual", "--matches", 2, "--record", tmp_path / "tiny.jsonl"]
    assert command("evaluate", "smart", "--rules", "tiny", *few)[1].startswith("tiny, seed 0")
    assert command("replay", tmp_path / "tiny.jsonl")[1].startswith("tiny to 10")
    assert "not tiny." in command("evaluate", "smart", "--partner", "smart", "--rules", "tiny")[2]


def test_help_cuts_no_summary_short(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    summaries = command("--help")[1].split("Commands:")[1]
    assert "exploitability" in summaries
    assert "..." not in summaries
