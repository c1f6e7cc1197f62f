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
    assert (row.seeds, {each.task for each in rows}) == (2, {"duel-v1"})
    assert [each.score for each in rows] == sorted((each.score for each in rows), reverse=True)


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
    board = scoreboard(path := changed(tmp_path, name=name, command="a\nb | c"))
    cells = [row["name"] for row in csv.DictReader(io.StringIO(board.to_csv()))]
    assert "'=1+1 | <b>[red]*x* $\\oops$\\n" in cells
    assert r"| =1+1 \| \<b\>\[red\]\*x\* \$\\oops\$\\n |" in board.to_markdown()
    assert r"| a b \| c |" in board.to_markdown()
    status, shown, _ = command("scoreboard", path, "--plot", tmp_path / "board.png")
    assert (status, "<b>[red]*x*" in shown, (tmp_path / "board.png").exists()) == (0, True, True)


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
    kept = replace(own(SAMPLE), name="A")
    [axes] = Scoreboard((kept, replace(kept, track="neither"))).plot().axes
    assert [each.get_text() for each in axes.get_yticklabels()] == ["A", "A (on neither track)"]
