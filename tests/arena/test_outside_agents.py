"""Measuring a user's agent: its policy, its identity, its mistakes and its partners."""

import csv
import io
import json
import re
import sys

import numpy as np
import pytest

from dominoes_agents import AgentError, load
from dominoes_env import InputError, Views, action_name
from dominoes_env.jit.streams import Stream
from dominoes_env.positions.view import real_choices
from dominoes_training import arena
from dominoes_training.arena import series
from dominoes_training.arena.contest import Contest
from tests.arena.bots import Batched, Cheat, Heaviest
from tests.arena.test_programs import turns

TURNS = Views.of(turns("classic-duel", 0, 150))


def figures(report):
    return [vars(result) | {"agent": None} for result in report.results]


class Rising:
    """Prefers the higher ids, so that its likeliest move is `Heaviest`'s."""

    def __init__(self, skip_forced=False):
        self.skip_forced, self.forced = skip_forced, 0

    def probabilities_batch(self, views):
        self.forced += sum(len(real_choices(view)) == 1 for view in views)
        odds = views.masks * np.arange(1.0, 59)
        return odds / odds.sum(1, keepdims=True)


@pytest.mark.parametrize("spec", ["casual", "master", "learned", "search:5", Rising(), Batched()])
def test_probabilities_batch_is_probabilities_for_each(spec):
    views = Views.of(turns("block-2p", 0, 40))
    agent = load(spec, "block-2p")
    for view, row in zip(views, agent.probabilities_batch(views), strict=True):
        assert agent.probabilities(view) == {action: row[action] for action in view.legal_actions}
        assert row[list(view.legal_actions)].sum() == pytest.approx(1)
    assert agent.probabilities_batch(views[:0]).shape == (0, 58)


def test_a_policy_alone_draws_by_the_seed_or_plays_its_likeliest_move(monkeypatch):
    assert figures(arena.evaluate(Rising(), matches=20, sample=False)) == figures(
        greedy := arena.evaluate(Heaviest(), matches=20)
    )
    sampled = arena.evaluate(Rising(), matches=20)
    monkeypatch.setattr(series, "JOB_MATCHES", 4)
    again = arena.evaluate(Rising(), matches=20, sample=True)
    assert figures(again) == figures(sampled) != figures(greedy)
    assert sampled.policies == {"Rising": "sampled", "master": "own"}
    view = max(TURNS, key=lambda view: len(view.legal_actions))
    agent = load(Rising())
    shares = np.bincount(agent.act_batch([view] * 2000), minlength=58) / 2000
    assert shares == pytest.approx(agent.probabilities_batch([view])[0], abs=0.04)


def test_a_function_with_probabilities_still_picks_its_own_moves():
    def first(observations, masks):
        return masks.argmax(1)

    first.probabilities = lambda view: {view.legal_actions[-1]: 1.0}
    assert load(first).act_batch(TURNS).tolist() == TURNS.masks.argmax(1).tolist()


@pytest.mark.parametrize("skips", [False, True])
def test_skip_forced_holds_however_it_is_asked(skips):
    for ask in (
        lambda agent: arena.evaluate(agent, matches=2),
        lambda agent: agent.act_batch(TURNS),
        lambda agent: agent.probabilities_batch(TURNS),
        lambda agent: [agent.act(view) for view in TURNS],
        lambda agent: [agent.probabilities(view) for view in TURNS],
    ):
        ask(load(player := Rising(skips)))
        assert (player.forced == 0) == skips


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows[:, :9], r"shape \(150, 58\)"),
        (lambda rows: rows * np.nan, "sum to 1"),
        (lambda rows: rows * 2, "sum to 1"),
        (lambda rows: np.roll(rows, 1, 1), "legal actions"),
    ],
)
def test_a_batch_of_probabilities_that_are_none_is_refused(spoil, message):
    player = Heaviest()
    player.probabilities_batch = lambda views: spoil(Rising().probabilities_batch(views))
    with pytest.raises(AgentError, match=message):
        load(player).probabilities_batch(TURNS)


class Late(Heaviest):
    made = 0

    def __init__(self):
        Late.made += 1
        self.rules = "block-3p"


@pytest.mark.parametrize("spec", [Late, f"{__name__}:Late"])
def test_rules_set_in_init_count_and_the_class_is_called_once(spec):
    Late.made = 0
    assert (arena.evaluate(spec, matches=3).rules.name, Late.made) == ("block-3p", 1)


def test_a_python_agent_has_a_hash_only_if_it_declares_one():
    assert [load(spec).digest for spec in (Heaviest(), "tests.arena.bots:heaviest")] == [None] * 2
    (player := Heaviest()).sha256 = "AB" * 32
    assert arena.evaluate(player, matches=2).sha256["Heaviest"] == "ab" * 32
    player.sha256 = "v2"
    with pytest.raises(InputError, match="64 hexadecimal digits"):
        load(player)


class Talker:
    """Answers in words, and with nonsense while it holds 5-5."""

    skip_forced = True

    def __init__(self):
        self.nonsense = 0

    def words(self, view):
        self.nonsense += (5, 5) in view.hand
        return "Good game!" if (5, 5) in view.hand else action_name(view.legal_actions[-1])

    def act(self, view):
        return view.read_move(self.words(view))


class TalkerInBatches(Talker):
    def act_batch(self, views):
        return [self.words(view) for view in views]


class ReaderInBatches(Talker):
    def act_batch(self, views):
        return [self.act(view) for view in views]


@pytest.mark.parametrize("on_illegal", ["forfeit", "random"])
def test_unreadable_moves_are_counted_alike_however_they_are_given(on_illegal):
    options = {"matches": 30, "on_illegal": on_illegal, "rules": "classic-4p"}
    report = arena.evaluate(talker := Talker(), **options)
    assert report.results[0].illegal_moves == talker.nonsense > 10
    for other in (TalkerInBatches, ReaderInBatches):
        assert figures(arena.evaluate(other(), **options)) == figures(report)
    with pytest.raises(AgentError, match=r"'Talker' chose an illegal move.*(?i:good game)"):
        arena.evaluate(Talker(), matches=30)


def test_a_forfeit_goes_to_the_leading_rival_and_ends_the_record(tmp_path):
    record = tmp_path / "matches.jsonl"
    options = {"rules": "classic-4p", "on_illegal": "forfeit", "record": record}
    [result] = arena.evaluate("master", Talker(), matches=60, **options).results
    wins = forfeits = 0
    for match in arena.read_records(record):
        *_, last = match.turns()
        game, winner = last.after, last.after.winner
        if winner is None:
            forfeits += 1
            assert (5, 5) in game.hands[game.turn]
            rivals = [(game.turn + step) % 4 for step in (1, 2, 3)]
            winner = max(rivals, key=game.scores.__getitem__)
        wins += match.players[winner] == "master"
    assert (result.illegal_moves, result.opponent_illegal_moves) == (0, forfeits)
    assert result.win_rate == pytest.approx(wins / 60)
    assert forfeits > 30


def test_forfeits_before_any_round_ends_still_make_a_report():
    report = arena.tournament([Cheat()], matches=80, on_illegal="forfeit")
    found = {r.agent: (r.win_rate, r.rounds, r.illegal_moves) for r in report.results}
    assert found == {"Cheat": (0, 0, 80), "master": (1, 0, 0)}
    assert json.loads(report.to_json())["on_illegal"] == "forfeit"
    assert arena.compare(Cheat(), "casual", on_illegal="forfeit").verdict == "weaker"
    with pytest.raises(InputError, match="Did you mean 'forfeit'"):
        arena.evaluate("smart", on_illegal="forfiet")


class Tires(Heaviest):
    def __init__(self):
        self.left = 1000

    def act(self, view):
        self.left -= 1
        return super().act(view) if self.left else sys.exit("worn out")


def test_the_matches_finished_before_an_agent_fails_are_reported(monkeypatch):
    monkeypatch.setattr(series, "JOB_MATCHES", 2)
    with pytest.raises(AgentError, match=r"sys.exit\('worn out'\)") as caught:
        arena.evaluate(Tires(), on_illegal="random")
    report = caught.value.report
    assert (report.interrupted, report.error) == (True, str(caught.value))
    played = report.results[0].matches
    assert figures(report) == figures(arena.evaluate(Heaviest(), matches=played))


def test_a_partner_sits_opposite_and_the_agent_takes_every_seat(tmp_path):
    arena.evaluate("smart", partners="casual", matches=4, record=(path := tmp_path / "a.jsonl"))
    assert ["".join(name[0] for name in each.players) for each in arena.read_records(path)] == [
        "smcm",
        "msmc",
        "cmsm",
        "mcms",
    ]
    with pytest.raises(InputError, match="needs rules with teams"):
        arena.evaluate("smart", partners=["casual"], rules="classic-4p")


def test_cross_play_has_a_result_a_cell_and_a_column_for_each_pair():
    names = ["casual", "master"]
    report = arena.evaluate(names, "smart", partners=names, matches=400, groups={"g": ["casual"]})
    rates = {(result.agent, result.partner): result.win_rate for result in report.results}
    alone = arena.evaluate("master", "smart", rules="partners", matches=400).results[0]
    assert rates["casual", "casual"] < rates["casual", "master"] < rates["master", "master"]
    assert rates["master", "master"] == alone.win_rate
    assert {g.partner: g.win_rate for g in report.groups} == {p: rates["casual", p] for p in names}
    rows = list(csv.DictReader(io.StringIO(report.to_csv())))
    assert [row["partner"] for row in rows] == names * 2
    report = arena.evaluate(names, "smart", partners=names, matches=400)
    cells = [text.get_text() for text in arena.plot(report).axes[0].texts]
    assert cells == [f"{100 * rate:.1f}" for rate in rates.values()]


def test_another_root_gives_other_deals():
    def played(**root):
        contest = Contest(["smart"], 50, {"fresh_deals": True}, **root)
        name = contest.enter("smart")
        return contest.play([contest.series(name, name)])[0].results()

    assert played() == played(root=Stream.ARENA) != played(root=Stream.SELECTION)


def test_the_command_prints_what_was_finished_and_then_the_failure(command):
    status, out, errors = command("evaluate", f"{__name__}:Tires", "--against", "smart", "--json")
    report = json.loads(out)
    assert (status, errors) == (2, f"Error: {report['error']}\n")
    assert 0 < report["results"][0]["matches"] < 100


def test_the_command_shows_partners_and_illegal_moves(command):
    mates = "--partner", "smart", "--partner", "tests.arena.bots:Cheat"
    status, out, _ = command(
        "evaluate",
        "master",
        *mates,
        "--against",
        "smart",
        "--matches",
        8,
        "--on-illegal",
        "forfeit",
    )
    assert status == 0
    assert re.search(r"(?s)row with the column, against smart.*master +\d+\.\d +0\.0", out)
    assert re.search(r"(?s)each lost its match.*master +tests.arena.bots:Cheat +smart +8 +0", out)
