"""Result files as people pass them round, and the page that is made from the shipped ones."""

import csv
import io
import json
from dataclasses import replace
from pathlib import Path

import pytest
from rich.console import Console

from benchmarks.rows import PAGE, README, ROWS, page, readme
from dominoes_env import InputError
from dominoes_training import scoreboard
from dominoes_training.benchmarking.board import SHIPPED, Scoreboard

SAMPLE = Path(__file__).parents[1] / "data/benchmark-v1.json"


def own(path):
    [row] = [each for each in scoreboard(path).rows if not each.shipped]
    return row


def changed(tmp_path, **changes):
    path = tmp_path / "mine.json"
    path.write_text(json.dumps(json.loads(SAMPLE.read_text()) | changes))
    return path


def test_the_stored_sample_opens_in_its_place_among_the_shipped():
    stored, rows = json.loads(SAMPLE.read_text()), scoreboard([SAMPLE]).rows
    row = own(SAMPLE)
    assert (row.name, row.score, list(row.ci95)) == ("Two bots", stored["score"], stored["ci95"])
    assert (row.encoding, row.steps_source, row.privileged) == ("unknown", "unknown", None)
    assert (row.seeds, {each.task for each in rows}) == (2, {"duel-v1"})
    places = [(not each.ranked, -each.score) for each in rows]
    assert (places, row.ranked, rows[0].ranked) == (sorted(places), False, True)


def test_the_stored_sample_with_sources_opens():
    row = own(SAMPLE.with_name("benchmark-v1-sources.json"))
    assert (row.track, row.steps_source, row.encoding) == ("2M", "recorded", "own")
    assert (row.privileged, row.selected) == (True, True)


def test_an_older_result_cannot_show_that_it_kept_to_the_2m_track(tmp_path):
    agents = [each | {"steps": 2 * 10**6} for each in json.loads(SAMPLE.read_text())["agents"]]
    row = own(changed(tmp_path, agents=agents, track="2M"))
    assert (row.track, row.steps, "leave out any playouts" in row.notes) == ("open", 2e6, True)
    assert own(changed(tmp_path, agents=agents, track="2M", steps_source="stated")).track == "2M"
    assert own(changed(tmp_path, agents=agents, steps_source="stated")).track == "open"


def test_rows_of_fewer_matches_stand_apart_in_every_table(command):
    for form in ([], ["--markdown"], ["--latex"]):
        shown = command("scoreboard", SAMPLE, *form)[1]
        assert (
            shown.index("Casual  " if not form else "Casual ", shown.index("aids"))
            < (shown.index("Not ranked"))
            < shown.index("Two bots")
        )


def test_a_task_and_a_track_narrow_the_board(command):
    rows = scoreboard(SAMPLE, task="Small-v1", track="2m").rows
    assert {(row.task, row.track) for row in rows} == {("small-v1", "2M")}
    shown = command("scoreboard", "--task", "small-v1", "--track", "2M", "--csv")[1]
    assert [row["name"] for row in csv.DictReader(io.StringIO(shown))] == [r.name for r in rows]
    for line, words in [("--track=neither", "No result"), ("--track=3M", "Unknown track")]:
        status, _, error = command("scoreboard", line)
        assert (status, words in error) == (2, True)
    assert command("scoreboard", "--csv", "--latex")[0] == 2


def test_the_terminal_table_is_whole_within_100_columns(command, tmp_path):
    path = changed(tmp_path, name="a long name " * 16, breaches=["for a long reason " * 11])
    for line in ([], [path], ["--task", "teamwork-v1"]):
        shown = command("scoreboard", *line)[1]
        assert (max(map(len, shown.splitlines())) <= 100, "…" in shown) == (True, False)


def test_less_is_better_for_exploitability():
    scores = [row.score for row in scoreboard().rows if row.task == "small-v1"]
    assert scores[0] < 0.002 < scores[-1]
    assert scores == sorted(scores)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_windows_saved_reads_the_same(tmp_path, encoding):
    (tmp_path / "r.json").write_text(SAMPLE.read_text(), encoding, newline="\r\n")
    assert own(tmp_path / "r.json") == own(SAMPLE)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"task": "duel-v2"}, "Unknown task 'duel-v2'"),
        ({"task": "table-v1"}, "rules are not those of table-v1"),
        ({"version": 2}, "newer than this release"),
        ({"format": "dominoes-evaluation"}, "not a result of `benchmark`"),
        ({"score": 0.99}, "not the mean"),
        ({"score": None}, "damaged"),
        ({"agents": []}, "before it had a score"),
        ({"agents": [{"score": float("nan"), "ci95": [0, 1]}]}, "must be a number.*not nan"),
        ({"agents": [{}]}, "lacks 'score'"),
        ({"name": 7}, "7 is not text"),
        ({"results": 3}, "damaged"),
        ({"privileged": "no"}, "privileged must be true or false"),
        ({"steps_source": "checked"}, "Unknown steps_source"),
    ],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, changes, words):
    with pytest.raises(InputError, match=f"mine.json: .*{words}"):
        scoreboard(changed(tmp_path, **changes))


@pytest.mark.parametrize("data", [b"", b"[", b"\x89PNG\r\n", SAMPLE.read_bytes()[:900]], ids=len)
def test_so_is_one_that_is_no_json(tmp_path, data):
    (tmp_path / "mine.json").write_bytes(data)
    with pytest.raises(InputError, match=r"mine\.json: the result is damaged"):
        scoreboard(tmp_path / "mine.json")


def test_a_name_stays_text_everywhere(tmp_path, command):
    name = "=1+1 | <b>[red]*x* $\\oops$\n"
    board = scoreboard(path := changed(tmp_path, name=name, command="a  b\nc | d"))
    cells = [row["name"] for row in csv.DictReader(io.StringIO(board.to_csv()))]
    assert "'=1+1 | <b>[red]*x* $\\oops$\\n" in cells
    assert r"| =1+1 \| \<b\>\[red\]\*x\* \$\\oops\$\\n |" in board.to_markdown()
    assert r"| a  b<br>c \| d |" in board.to_markdown()
    assert "a  b\nc | d" in [row["command"] for row in csv.DictReader(io.StringIO(board.to_csv()))]
    status, shown, _ = command("scoreboard", path, "--plot", tmp_path / "board.png")
    assert (status, "<b>[red]*x*" in shown, (tmp_path / "board.png").exists()) == (0, True, True)


def test_a_name_stays_text_in_latex(tmp_path):
    latex = scoreboard(changed(tmp_path, name=r"\input{x} 5% & a_b--c^~ é 李")).to_latex()
    text = r"\textbackslash{}input\{x\} 5\% \& a\_b-\kern0pt{}-c\textasciicircum{}\textasciitilde{}"
    assert text + r" é \dominoeschar{李}{674E} & " in latex
    assert latex.startswith(r"\providecommand{\dominoeschar}")


def test_the_page_is_made_from_the_shipped_files_and_each_can_be_made_again():
    assert PAGE.read_text(encoding="utf-8") == page()
    assert README.read_text(encoding="utf-8") == readme()
    files = {(path.parent.name, path.stem) for path in SHIPPED.glob("*/*.json")}
    assert files == {(task, key) for key, row in ROWS.items() for task in row.tasks}
    assert all(row.command and not row.notes.count("stopped") for row in scoreboard().rows)


def test_a_column_that_is_empty_for_a_whole_task_is_left_out(capsys):
    bare = replace(own(SAMPLE), seconds=None, notes="")
    for rows, kept in [((bare,), False), ((bare, replace(bare, seconds=5, notes="slow")), True)]:
        markdown = Scoreboard(rows).to_markdown()
        assert ("| seconds |" in markdown, "| notes |" in markdown) == (kept, kept)
        assert len({line.count("|") for line in markdown.splitlines() if "|" in line}) == 1
        Console(width=200).print(Scoreboard(rows).table())
        assert ("seconds" in capsys.readouterr().out) == kept


def test_the_plot_marks_a_row_that_broke_the_terms():
    kept = replace(own(SAMPLE), name="A", ranked=True)
    [axes] = Scoreboard((kept, replace(kept, track="neither"))).plot().axes
    assert [each.get_text() for each in axes.get_yticklabels()] == ["A", "A (on neither track)"]
