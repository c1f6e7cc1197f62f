"""`review`, of one match and of a file."""

import json
from dataclasses import replace
from statistics import fmean
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.analyst import duel
from dominoes_env import View
from dominoes_env.positions.view import real_choices
from dominoes_env.records import MatchRecord, RoundRecord
from dominoes_training import advise, review
from dominoes_training.advice import reviews
from dominoes_training.advice.display import plot_review

SMALL = ("--budget", 100)


@pytest.fixture(scope="module")
def records():
    return [duel(("casual", "learned"), seed) for seed in range(3)]


def written(path, records):
    path.write_text("".join(f"{record.to_line()}\n" for record in records))
    return path


def test_each_real_choice_loses_what_the_advice_says(records):
    found = review(records[0], budget=100)
    turns = [(before.view(before.turn), action) for before, action, _, _ in records[0].turns()]
    real = [(view, action) for view, action in turns if len(real_choices(view)) > 1]
    for move, (view, action) in zip(found.moves, real, strict=True):
        advice = advise(view, budget=100)
        assert (move.round, move.seat, move.action) == (view.round, view.seat, action)
        assert move.loss == advice.moves[0].win_chance - advice.candidate(action).win_chance
        assert advice.candidate(move.best).loss == 0
        assert (move.best == action) == (move.loss == 0)
    for seat in found.seats:
        losses = [move.loss for move in found.moves if move.seat == seat.seat]
        assert (seat.choices, seat.mean_loss) == (len(losses), fmean(losses))
        assert all(move.label and move.seat == seat.seat for move in seat.worst)


def test_reshuffling_the_hidden_tiles_changes_no_loss():
    view = View.from_moves("classic-duel", "4-4 2-2 5-0 1-0", "66, 63, 61 r, 34, 13, 45")
    actions = tuple(action for _, action in view.history)
    deals = [game.deal for game in view.sample_games(4, seed=0)]
    assert len({frozenset(deal.hands[1]) for deal in deals}) == 4
    first, *others = (
        review(MatchRecord(view.rules, ("a", "b"), (RoundRecord(deal, actions),)), budget=100)
        for deal in deals
    )
    own = [move for move in first.moves if move.seat == 0]
    assert len(own) == 2
    assert all([move for move in each.moves if move.seat == 0] == own for each in others)


def test_a_file_says_who_loses_most_and_where(records, tmp_path, command):
    path = written(tmp_path / "duels.jsonl", records)
    found = json.loads(command("review", path, *SMALL, "--json")[1])
    assert [agent["agent"] for agent in found["agents"]] == ["learned", "casual"]
    assert {"seat", "choices", "mean_loss"} <= found["seats"][0].keys()
    assert {"round", "seat", "action", "best", "loss"} <= found["moves"][0].keys()
    casual = found["agents"][1]
    assert casual["ci95"][0] < casual["mean_loss"] < casual["ci95"][1]
    stages = [kind["choices"] for kind in casual["kinds"] if kind["kind"].endswith("a round")]
    assert sum(stages) == casual["choices"]
    one = json.loads(command("review", path, *SMALL, "--match", 2, "--seat", 1, "--json")[1])
    assert one["moves"] == [m for m in found["moves"] if (m["match"], m["seat"]) == (2, 1)]
    assert f"default: {reviews.REVIEW_BUDGET}" in " ".join(command("review", "--help")[1].split())


@pytest.mark.parametrize("matches", [1, 2])
def test_names_stay_text_and_an_early_stop_is_said(records, tmp_path, command, matches):
    names = ("[bold]$\\x$", "_a\x1b[2J")
    odd = [replace(each, players=names, rounds=each.rounds[:1]) for each in records[:matches]]
    picture = tmp_path / "review.png"
    status, out, _ = command("review", written(tmp_path / "r", odd), *SMALL, "--plot", picture)
    assert (status, "[bold]$\\x$" in out, "\x1b" in out) == (0, True, False)
    assert "before the end of" in out
    assert picture.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("matches", [1, 2])
def test_a_record_without_a_choice_has_a_review(records, tmp_path, command, matches):
    empty = replace(records[0], rounds=(RoundRecord(records[0].rounds[0].deal, ()),))
    assert command("review", written(tmp_path / "r", [empty] * matches))[0] == 0
    assert plot_review(review([empty] * matches))


def test_bad_files_and_options_are_refused_before_any_work(records, tmp_path, command, monkeypatch):
    monkeypatch.setattr(reviews, "judge", None)
    path = written(tmp_path / "duels.jsonl", records)
    (damaged := tmp_path / "damaged").write_text(path.read_text()[:-40])
    (long := tmp_path / "long").write_text("{}\n" * 1001)
    for arguments, cause in [
        ([damaged], "line 3: not valid JSON"),
        ([long], "up to 1,000 matches"),
        ([tmp_path / "none"], "cannot be read"),
        ([path, "--match", 4], "the last is match 3"),
        ([path, "--match", 1, "--first", 1], "not both"),
        ([path, "--seat", 2], "seat must be a whole number from 0 to 1"),
        ([path, "--workers", 0], "workers must be a whole number"),
        ([path, "--plot", tmp_path / "a.gif"], "Unknown plot format"),
    ]:
        status, _, errors = command("review", *arguments)
        assert (status, cause in errors) == (2, True), errors


@pytest.mark.parametrize(("matches", "choices"), [(2, 10), (3, 10), (5, 40), (10, 10)])
def test_the_interval_of_a_mean_loss_holds_the_truth(matches, choices):
    """As in real reviews, most moves lose nothing, a few lose much, and close matches cost more."""
    rng, held = np.random.default_rng(0), []
    for _ in range(1000):
        sizes = 1 + rng.poisson(choices, matches)
        owners = np.repeat(np.arange(matches), sizes)
        losses = rng.gamma(0.15, 0.01 / 0.15, len(owners)) * rng.gamma(4, 1 / 4, matches)[owners]
        pairs = zip(owners.tolist(), losses.tolist(), strict=True)
        low, high = reviews._interval([SimpleNamespace(match=m, loss=each) for m, each in pairs])
        held.append(low <= 0.01 <= high)
    assert fmean(held) >= 0.93


def test_workers_change_nothing(records):
    short = [replace(each, rounds=each.rounds[:1]) for each in records]
    assert review(short, budget=100, workers=3) == review(short, budget=100)


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_keeps_the_finished_matches(records, workers):
    records = [replace(each, rounds=each.rounds[:2]) for each in records]
    whole = review(records, first=1, budget=100)

    def progress(done, total):
        assert done < total
        if done > len(whole.moves):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as stop:
        review(records, budget=100, workers=workers, progress=progress)
    assert stop.value.review == replace(whole, interrupted=True)


def test_replay_prints_the_winning_chances_of_search(records, tmp_path, command):
    path = written(tmp_path / "r", [replace(records[0], rounds=records[0].rounds[:1])])
    assert "wins: " in command("replay", path, "--agent", "search:20")[1]
    assert "wins: " not in command("replay", path, "--agent", "master")[1]
