import csv
import io
import json

import numpy as np
import pytest

from dominoes_training.arena import compare, evaluate, read_records, replay, tournament
from tests.arena.bots import Heaviest


def first_deals(path):
    return [record.rounds[0].deal for record in read_records(path)]


def test_no_deal_is_played_twice_even_against_another_opponent(tmp_path):
    for fresh, distinct in [(False, 5), (True, 20)]:
        path = tmp_path / str(fresh)
        evaluate("smart", ["casual", "master"], matches=10, fresh_deals=fresh, record=path)
        assert len(set(first_deals(path))) == distinct


@pytest.mark.parametrize("rules", ["block-2p", "draw-3p"])
def test_the_figures_equal_a_count_from_the_records(tmp_path, rules, limit_jobs):
    options = {"rules": rules, "matches": 42, "fresh_deals": True}
    report = evaluate("smart", "casual", record=tmp_path / "games", **options)
    limit_jobs(5)
    assert evaluate("smart", "casual", workers=2, **options) == report
    [result], opened, won = report.results, [], []
    for record in read_records(tmp_path / "games"):
        first, *_, last = replay(record)
        opened.append(record.players[first.view.seat] == "smart")
        won.append(record.players[last.winner] == "smart")
    opened, won = np.array(opened), np.array(won)
    assert (result.win_rate, result.duplicate_saving) == (pytest.approx(won.mean()), None)
    for rate, part in [(result.opening, won[opened]), (result.not_opening, won[~opened])]:
        assert (rate.matches, rate.win_rate) == (len(part), pytest.approx(part.mean()))


def test_a_run_so_short_that_the_agent_never_opens_still_reports():
    reports = [evaluate("smart", matches=2, seed=seed, fresh_deals=True) for seed in range(12)]
    assert {report.results[0].opening.matches for report in reports} == {0, 1, 2}
    assert all(json.loads(report.to_json()) for report in reports)


@pytest.mark.parametrize("contest", [evaluate, tournament, lambda a, **o: compare(a, "smart", **o)])
def test_every_report_says_how_it_was_played(contest):
    for agent, fresh in [("casual", False), (Heaviest(), False), (Heaviest(), True)]:
        report = contest(agent, matches=2, fresh_deals=fresh)
        cautioned = not fresh and agent != "casual"
        found, row = (
            json.loads(report.to_json()),
            next(csv.DictReader(io.StringIO(report.to_csv()))),
        )
        assert (found["fresh_deals"], row["fresh_deals"]) == (fresh, str(fresh))
        assert ("--fresh-deals" in (found["caution"] or "")) == bool(row["caution"]) == cautioned


def test_so_do_the_tables(command):
    arguments = ["evaluate", "tests.arena.bots:heaviest", "--matches", 2]
    duplicate, fresh = command(*arguments, "--no-fresh-deals")[1], command(*arguments)[1]
    assert ("duplicate deals" in duplicate, "--fresh-deals" in duplicate) == (True, True)
    assert ("fresh deals" in fresh, "--fresh-deals" in fresh) == (True, False)


@pytest.mark.parametrize("role", ["agents", "against", "partners"])
def test_by_default_an_object_meets_no_deal_twice_wherever_it_sits(tmp_path, role):
    table = {"agents": "smart", "against": "casual", "partners": "smart", "matches": 6}
    report = evaluate(**table | {role: Heaviest()}, record=tmp_path / "games")
    assert (len(set(first_deals(tmp_path / "games"))), report.caution) == (6, None)
    assert (report.fresh_deals, evaluate(**table).fresh_deals) == (True, False)


class Even:
    def probabilities_batch(self, views):
        return views.masks / views.masks.sum(1, keepdims=True)


def test_the_heading_says_how_each_agent_really_played(command):
    def said(*arguments):
        return command("evaluate", *arguments, "--against", "casual", "--matches", 2)[1]

    even = "tests.arena.test_fresh_deals:Even"
    assert said("smart", "--sample").startswith("classic-duel, seed 0, duplicate deals")
    mixed = said(even, "learned")
    assert all(each in mixed for each in ("greedy and sampled", "Even (sampled)", "ed (greedy)"))
    assert ", sampled play" in said(even, "learned", "--sample")
    assert all(", greedy play" in said(even, flag) for flag in ("--no-sample", "--greedy"))
    assert [evaluate(each, matches=2).sample for each in (even, "learned")] == [True, False]
