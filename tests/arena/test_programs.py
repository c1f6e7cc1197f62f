"""`exec:COMMAND` and `dominoes-rl serve`: the two ends of one protocol."""

import hashlib
import json
import os
import pickle
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from hypothesis import given, settings

from dominoes_agents import AgentError, load
from dominoes_agents.loaders import program
from dominoes_agents.loaders.lines import MAX_LINE_BYTES, policy_in, questions, view_of
from dominoes_agents.loaders.outside import checked_policy
from dominoes_agents.loaders.specs import absolute_spec, describe
from dominoes_env import PRESETS, Game, InputError, View, Views
from dominoes_env.checks.errors import brief
from dominoes_env.positions.view import real_choices
from dominoes_env.records import parse_record
from dominoes_training import arena
from dominoes_training.serving import Server
from tests.arena.bots import Heaviest
from tests.bots.test_onnx import linear
from tests.playing import choices
from tests.strategies import any_rules, seeds

SCRIPT = Path(__file__).with_name("program.py")
SERVE = f"exec:{shlex.quote(sys.executable)} -m dominoes_training serve"
VIEWS = [view for view in choices("classic-duel", 0) if len(real_choices(view)) > 1]
QUESTION = {
    "id": 1,
    "rules": "classic-duel",
    "hand": [[0, 3], [1, 6], [2, 2], [4, 4], [0, 5], [0, 1]],
    "moves": ["6-6", "3-6 left"],
}


def spec(fault=""):
    return "exec:" + shlex.join([sys.executable, "-S", str(SCRIPT), fault])


@pytest.fixture
def started(tmp_path, monkeypatch):
    """Gives how many programs and children of theirs were started, once all of them are gone."""
    monkeypatch.setenv("PIDS", str(noted := tmp_path / "pids"))

    def alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    def all_gone():
        pids, deadline = list(map(int, noted.read_text().split())), time.monotonic() + 20
        while any(map(alive, pids)):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return len(pids)

    return all_gone


def turns(rules, seed, most):
    game, rng = Game(rules, seed=seed), np.random.default_rng(seed)
    for _ in range(most):
        if game.winner is None:
            yield game.view(game.turn)
            game.step(rng.choice(game.legal_actions()))


@settings(max_examples=20, derandomize=True, deadline=None)
@given(any_rules, seeds)
def test_a_question_holds_the_whole_position(rules, seed):
    views = Views.of(list(turns(rules, seed, 120))[::4])
    for view, line in zip(views, questions(views, 1), strict=True):
        question = json.loads(line)
        assert view_of(question) == view
        assert [each["action"] for each in question["legal"]] == list(view.legal_actions)
        assert question["line"] == list(map(list, view.line))
        assert question["ends"] == (view.ends and list(view.ends))


@pytest.mark.parametrize("after_tie", [False, True])
def test_a_question_says_whether_the_round_before_was_tied(after_tie):
    view = View.from_moves(
        "block-2p", QUESTION["hand"], QUESTION["moves"], round=1, after_tie=after_tie, leader=1
    )
    question = json.loads(next(questions(Views.of([view]), 1)))
    assert (question["after_tie"], view_of(question)) == (after_tie, view)


@pytest.mark.parametrize("preset", ["classic-duel", "partners", "fives-3p"])
def test_reshuffling_hidden_tiles_changes_no_line_and_no_description(preset):
    reshuffled = 0
    for view in list(turns(preset, 1, 60))[::5]:
        games = view.sample_games(4, seed=0)
        reshuffled += len({game.hands for game in games}) > 1
        seen = [view, *(game.view(view.seat) for game in games)]
        assert len({next(questions(Views.of([each]), 1)) for each in seen}) == 1
        assert len({each.describe() for each in seen}) == 1
    assert reshuffled > 6


@pytest.mark.parametrize("style", ["", "text", "floats", "unset"])
def test_a_program_plays_like_the_same_bot_in_python(style, started):
    class Skipping(Heaviest):
        skip_forced = True

    report = arena.evaluate(spec(style), matches=30)
    assert started() == 2
    [expected] = arena.evaluate(Skipping(), matches=30).results
    assert vars(report.results[0]) == vars(expected) | {"agent": report.results[0].agent}
    assert set(report.policies.values()) == {"own"}
    assert report.sha256[report.results[0].agent] == describe(spec(style)).about.digest


def test_a_hash_covers_the_command_and_its_files_or_there_is_none(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"one.py": "1", "copy.py": "1", "two.py": "2", "a.bin": "a", "b.bin": "b"}
    for name, text in (files | {"main.py": "import two", "reads.py": "open('a.bin')"}).items():
        Path(name).write_text(text)

    def digest(words, program=sys.executable):
        return describe(f"exec:{shlex.quote(program)} {words}").about.digest

    assert digest("one.py") == digest("copy.py") == hashlib.sha256(b"1").hexdigest()
    known = ["one.py", "two.py", "one.py --depth 2", "one.py --depth 3", "one.py --w=a.bin"]
    known += ["one.py --w=b.bin", "main.py two.py", "reads.py a.bin"]
    before = set(map(digest, known))
    assert len(before - {None}) == len(known)
    Path("b.bin").write_text("trained further")
    assert digest("one.py --w=b.bin") not in before
    for hidden in ("-m one", "-m one a.bin", "one.py --weights .", "main.py", "reads.py"):
        assert digest(hidden) is None
    assert digest("python one.py", "env") is None


def test_an_edited_program_is_not_started_under_its_old_hash(tmp_path):
    (script := tmp_path / "bot.py").write_bytes(SCRIPT.read_bytes())
    agent = load("exec:" + shlex.join([sys.executable, str(script)]))
    agent.act(VIEWS[0])
    agent.close()
    script.write_text(SCRIPT.read_text().replace("[-1]", "[0]"))
    for each in (agent, pickle.loads(pickle.dumps(agent))):
        with pytest.raises(AgentError, match="has changed since it was loaded"):
            each.act(VIEWS[0])
    assert load(agent.name).act(VIEWS[0]) == VIEWS[0].legal_actions[0]


def test_probabilities_may_be_rounded_but_not_far_from_a_sum_of_one():
    view = View.from_moves("classic-duel", "3-5 3-4 3-2 6-1 6-2 6-0", "6-6, 6-3")
    legal = list(view.legal_actions)
    sparse = [0.167 if action in legal else None for action in range(legal[-1] + 1)]

    def read(chances):
        row = policy_in({"probabilities": chances}, view)
        return checked_policy("bot", Views.of([view]), row[None])[0, legal]

    for chances in (dict.fromkeys(legal, 0.17), {f"{a}.0": 0.167 for a in legal}, sparse):
        assert read(chances) == pytest.approx(1 / 6)
    with pytest.raises(AgentError, match="sum to 1"):
        read(dict.fromkeys(legal, 0.16))


def test_answers_may_come_in_any_order_and_more_may_be_open_than_a_pipe_holds():
    agent, views = pickle.loads(pickle.dumps(load(spec("swaps")))), VIEWS * (2000 // len(VIEWS))
    assert agent.act_batch(views).tolist() == [view.legal_actions[-1] for view in views]


def test_describing_and_loading_a_program_do_not_start_it(started):
    found = describe(spec())
    idle, asked = load(found), load(found)
    assert (found.rules, idle.about, found.about.sampling) == (None, found.about, "own")
    asked.act(VIEWS[0])
    asked.close()
    alone = started()
    idle.act(VIEWS[0])
    idle.close()
    assert started() == 2 * alone


def test_a_programs_probabilities_are_its_policy():
    even, plain, legal = load(spec("even")), load(spec()), VIEWS[0].legal_actions
    assert (even.has_policy, plain.has_policy) == (True, False)
    assert even.probabilities(VIEWS[0]) == pytest.approx(dict.fromkeys(legal, 1 / len(legal)))
    assert even.probabilities_batch(VIEWS).max() < 1 == plain.probabilities(VIEWS[0])[legal[-1]]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("exits", r"(?s)exited with status 1.*no weights \\x1b"),
        ("leaves-a-child", "exited with status 3"),
        ("java", "the book is damaged"),
        ("go", "the book is damaged"),
        ("hangs", "no answer within 1.3 s"),
        ("chats", "printed what is no answer.*'thinking'"),
        ("floods", "longer than the limit of 65,536 bytes"),
        ("wrong-id", "wrong id.*1001.*has the id 1"),
        ("passes", "illegal move.*a tile can be played"),
        ("disagrees", r"illegal move.*Action \d+ is"),
        ("gives-up", "the error 'too hard'"),
    ],
)
def test_a_faulty_program_is_named_and_ended(fault, message, started, monkeypatch):
    monkeypatch.setattr(program, "START_SECONDS", 1.0 if fault == "hangs" else 20.0)
    agent = load(spec(fault), move_seconds=0.3)
    with pytest.raises(AgentError, match=message) as caught:
        agent.act(VIEWS[0])
    assert agent.name in str(caught.value)
    assert "warming up" in str(caught.value)
    assert started() == 2


@pytest.mark.parametrize("fault", ["passes", "gives-up"])
def test_a_programs_bad_moves_can_be_forfeits(fault, caplog):
    [result] = arena.evaluate(spec(fault), matches=6, on_illegal="forfeit").results
    assert (result.win_rate, result.illegal_moves) == (0, 6)
    assert caplog.text.count("warming up") == 3


@pytest.mark.parametrize(
    ("fault", "on_illegal"), [("crashes", "forfeit"), ("dies-mid-line", "random")]
)
def test_a_crash_costs_what_an_illegal_move_does(fault, on_illegal, caplog):
    class Cheat(Heaviest):
        skip_forced = True

        def act(self, view):
            return 0 if (1, 1) in view.hand else view.legal_actions[-1]

    [ours], [expected] = (
        arena.evaluate(each, matches=2, seed=1, on_illegal=on_illegal).results
        for each in (spec(fault), Cheat())
    )
    assert vars(ours) == vars(expected) | {"agent": ours.agent}
    assert ours.illegal_moves > 0
    assert "the book is damaged" in caplog.text


def test_a_crash_on_the_first_question_is_no_failure_to_start():
    fatal = View.from_moves("classic-duel", "3-5 6-1 4-3 2-2 0-0 1-1", "6-6, 6-3")
    fine = next(view for view in VIEWS if (1, 1) not in view.hand)
    moves = load(spec("crashes")).choose_moves(Views.of([fatal, fine]), np.zeros(2, int), True)
    assert moves.tolist() == [-1, fine.legal_actions[-1]]


@pytest.mark.parametrize(
    ("fault", "message"),
    [("cannot-start", "no weights"), ("hangs", "flush"), ("chats", "thinking")],
)
def test_a_program_that_never_answers_is_an_error_and_no_forfeit(fault, message, monkeypatch):
    monkeypatch.setattr(program, "START_SECONDS", 0.2 if fault == "hangs" else 20.0)
    with pytest.raises(AgentError, match=message) as caught:
        arena.evaluate(spec(fault), matches=2, on_illegal="forfeit", move_seconds=0.1)
    assert not any(result.matches for result in caught.value.report.results)


def test_starting_is_not_timed_as_a_move():
    agent = load(spec("starts-slowly"), move_seconds=0.1)
    for _ in range(2):
        assert agent.act(VIEWS[0]) == VIEWS[0].legal_actions[-1]
        agent.close()


@pytest.mark.slow
def test_only_the_late_move_is_lost_and_a_new_start_answers_the_rest(started):
    late = next(view for view in VIEWS if (1, 1) in view.hand)
    quick = [view for view in VIEWS if (1, 1) not in view.hand][:4]
    views, agent = Views.of([*quick[:2], late, *quick[2:]]), load(spec("slow"), move_seconds=1)
    expected = [-1 if view == late else view.legal_actions[-1] for view in views]
    assert agent.choose_moves(views, np.zeros(5, int), forgiving=True).tolist() == expected
    del agent
    assert started() == 4


def test_an_idle_program_is_ended_and_started_again(started, monkeypatch):
    monkeypatch.setattr(program, "IDLE_SECONDS", 0.1)
    agent = load(spec())
    for starts in (2, 4):
        assert agent.act(VIEWS[0]) == VIEWS[0].legal_actions[-1]
        assert started() == starts


@pytest.mark.slow
def test_a_hanging_program_does_not_outlive_a_caller_that_is_killed(started):
    command = [sys.executable, "-m", "dominoes_training", "evaluate", spec("hangs")]
    with subprocess.Popen(command) as caller:
        while not (noted := Path(os.environ["PIDS"])).exists() or not noted.read_text():
            assert caller.poll() is None
            time.sleep(0.05)
        caller.kill()
    assert started() == 2


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("exec:", "names no command"),
        ("exec:no-such-program-here", "cannot be started: there is no such program"),
        ("exec:bot.js", "make it executable"),
        ("exec:./text", "cannot be started: .* no #! line"),
        ("exec:./windows", "Windows line ending"),
        ("exec:./orphan", "the interpreter in its #! line is missing"),
        ("exec:echo 'open", "No closing quotation"),
        ("exec:touch planted", "also the name of a file"),
        ("search@exec:touch made", "the agent is a checkpoint"),
        ("exec:true; touch made", "no such program"),
    ],
)
def test_a_command_that_cannot_start_is_explained(bad, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bot.js").touch(), Path("exec:touch planted").touch(), Path("text").touch(0o755)
    for name, text in {"windows": b"#!/usr/bin/env sh\r\n", "orphan": b"#!/no/such\n"}.items():
        Path(name).touch(0o755), Path(name).write_bytes(text)
    with pytest.raises(InputError, match=message):
        load(bad).act(VIEWS[0])
    assert len(list(tmp_path.iterdir())) == 5


@pytest.mark.parametrize("seconds", [0, -1, float("nan"), 10**400, "soon", True], ids=brief)
def test_a_bad_time_limit_is_refused(seconds):
    with pytest.raises(InputError, match="move_seconds must be a number from"):
        arena.evaluate("smart", matches=2, move_seconds=seconds)


@pytest.mark.parametrize("named", ["exec:true", " EXEC:true", "search@exec:true"])
def test_a_config_cannot_name_a_program(named):
    with pytest.raises(InputError, match="cannot name a program"):
        absolute_spec(named, Path())


def served(*chunks, agent="master"):
    text = "".join(Server(agent, None, 0, sample=False).answers(chunks))
    return [json.loads(line) for line in text.splitlines()]


def line(**changes):
    return json.dumps(QUESTION | changes).encode() + b"\n"


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (b"hello\n", "one JSON object"),
        (b"[1]\n", "one JSON object"),
        (b"\xff\xfe\n", "UTF-8"),
        (b"[" * 60_000 + b"\n", "one JSON object"),
        (b"x" * 3 * MAX_LINE_BYTES + b"\n", "longer than the limit"),
        (b'{"id": 1}\n', "lacks rules, hand"),
        (line(id=[1]), "id must be"),
        (line(rules="blok-2p"), "Did you mean 'block-2p'"),
        (line(rules="configs/rules/small.toml"), "Unknown preset"),
        (line(rules=7), "Unknown preset"),
        (line(rules={"players": 9}), "players must be"),
        (line(moves=["6-6", "2-5"]), "Move 2 (2-5)"),
        (line(hand=5), "hand must be"),
        (line(scores="ab"), "A score must be"),
        (line(scores={"0": 1, "1": 2}), "scores must be a list"),
        (line(seat=True), "seat must be"),
        (line(moves=["6-6"], hand=QUESTION["hand"]), "not on turn"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_serve_answers_a_bad_line_with_an_error_and_goes_on(bad, message):
    data = line(id="a") + bad + line(id=3)
    first, refused, last = served(*(data[i : i + 50_000] for i in range(0, len(data), 50_000)))
    assert message in refused["error"]
    assert (first["id"], last) == ("a", first | {"id": 3})
    assert first["action"] == load("master").act(view_of(QUESTION))


def test_the_stored_questions_still_get_their_answers_and_are_still_asked_so():
    lines = (SCRIPT.parents[1] / "data/lines-v1.jsonl").read_bytes().splitlines(keepends=True)
    assert served(*lines[::2]) == list(map(json.loads, lines[1::2]))
    for stored in map(json.loads, lines[::2]):
        asked = json.loads(next(questions(Views.of([view_of(stored)]), stored["id"])))
        assert asked | stored == asked


def test_serve_gives_a_slow_agents_answers_one_by_one():
    answers = Server("tests.arena.bots:heaviest", None, 0, sample=False).answers([line() * 3])
    assert next(answers).count("\n") == 1


@pytest.mark.parametrize("key", ["rules", "hand", "moves", "seat", "scores", "round", "leader"])
def test_no_value_of_any_type_stops_serve(key):
    values = [True, 1.5, -1, 10**30, "\ud800\0", [None], [[]], [[1.5, "x"]], [{}], {"": 1}]
    values += [{"preset": [1]}, {"players": {"": 1}}, {"version": [2]}, float("nan")]
    answers = served(b"".join(line(**{key: value}) for value in values))
    assert [sorted(answer) for answer in answers] == [["error", "id"]] * len(values)


def test_serve_reads_lines_as_other_systems_write_them():
    clean = line(extra="ignored", leader=None)
    assert served(b"\xef\xbb\xbf", clean.replace(b"\n", b"\r\n\r\n"), clean[:-1]) == 2 * served(
        line()
    )


@pytest.mark.parametrize("absent", [None, "", [], {}])
def test_serve_reads_whole_floats_and_any_empty_value(absent):
    hand = [*QUESTION["hand"], [6, 6]]
    rules = {"preset": "classic-duel", "players": 2.0, "spinner": absent}
    other = line(id=1.0, hand=np.array(hand, float).tolist(), rules=rules, moves=absent, seat=0.0)
    [answer] = served(line(hand=hand, moves=[]))
    assert served(other, line(hand=hand, moves=absent, scores=absent)) == [answer] * 2
    assert answer["move"] == "6-6 left"


def test_a_record_may_have_whole_floats_too():
    stored = (SCRIPT.parents[1] / "data/match-v1.jsonl").read_bytes().splitlines()[0]
    floats = json.dumps(json.loads(stored, parse_int=float)).encode()
    assert parse_record(floats, "floats", 1) == parse_record(stored, "stored", 1)


def test_serve_gives_a_networks_probabilities_under_each_questions_rules():
    views = [choices(preset, 0)[3] for preset in ("classic-duel", "fives-2p", "partners")]
    lines = "".join(next(questions(Views.of([view]), 1)) for view in views)
    for view, answer in zip(views, served(lines.encode(), agent="learned"), strict=True):
        expected = load("learned", view.rules).probabilities(view)
        assert answer["probabilities"] == {str(action): p for action, p in expected.items()}


@pytest.mark.slow
def test_master_through_serve_makes_masters_moves_on_every_preset():
    through = load(f"{SERVE} master", move_seconds=250)
    for rules in PRESETS.values():
        views = list(turns(rules, 0, 250))
        assert through.act_batch(views).tolist() == load("master", rules).act_batch(views).tolist()


@pytest.mark.slow
def test_what_a_served_agent_prints_is_not_among_the_answers():
    command = [*shlex.split(SERVE.removeprefix("exec:")), "tests.arena.bots:chatty"]
    done = subprocess.run(command, input=line(), capture_output=True, check=True)
    assert (json.loads(done.stdout)["id"], done.stderr) == (1, b"thinking\n")


@pytest.mark.slow
def test_models_and_programs_play_on_a_cluster_that_an_agents_exit_leaves_whole(cluster, tmp_path):
    address, processes = cluster
    agents = [linear(tmp_path / "a.onnx"), spec()]
    there, here = (arena.evaluate(agents, matches=20, scheduler=each) for each in (address, None))
    assert there == here
    with pytest.raises(AgentError, match=r"called sys\.exit"):
        arena.evaluate(lambda observations, masks: sys.exit(3), scheduler=address)
    assert [process.poll() for process in processes] == [None] * 3
