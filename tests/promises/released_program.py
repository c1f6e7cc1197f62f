"""A program written against the first release, as its docs describe it.

It imports nothing of the tests and nothing internal, so it runs against any release. It works in
the current folder.
"""

import contextlib
import copy
import csv
import io
import json
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import gymnasium
import httpx
import numpy as np
import pettingzoo
import pytest

from dominoes_agents import (
    Agent,
    AgentError,
    DominoesGymEnv,
    DominoesVectorEnv,
    load,
    trained_rules,
)  # fmt: skip
from dominoes_env import (
    DRAW,
    PASS,
    PRESETS,
    Deal,
    DominoesEnv,
    Game,
    IllegalActionWarning,
    IllegalMove,
    InputError,
    Layout,
    MalformedAction,
    RoundResult,
    Rules,
    RulesWarning,
    View,
    action_name,
    decode_play,
    env,
    play_action,
)  # fmt: skip
from dominoes_training import arena, compare, evaluate, exploit, make_vec_env, tournament, train
from dominoes_training.arena import (
    Comparison,
    Evaluation,
    Interrupted,
    MatchRecord,
    Move,
    Options,
    Rate,
    Rating,
    Report,
    Result,
    RoundRecord,
    Tournament,
    plot,
    read_records,
    replay,
    tabulate,
)  # fmt: skip
from dominoes_training.cli import main

FIELDS = "players hand_size draw opening blocked_score blocked_tie teams target_score max_pip"
SHARED = {"rules": "block-2p", "episode": "round", "reward": "points", "skip_forced": True}
LEARNER = SHARED | {"opponents": {"smart": 1, "casual": 2}, "seat": 1, "on_illegal": "raise"}
SMALL = {"steps": 512, "checkpoints": 2, "method": "rollouts", "selection.matches": 10}


def has(thing, names):
    present = thing if isinstance(thing, dict) else dir(thing)
    assert not set(names.split()) - set(present), (thing, names)


class Last:
    def act(self, view):
        return view.legal_actions[-1]


def rules_and_games():
    rules = Rules(2, 2, True, "winner", "rivals", "no-score", False, 100, 2)
    assert (
        rules == Rules.preset(name="draw-2p", max_pip=2, hand_size=2) == Rules.resolve(spec=rules)
    )
    assert list(rules.to_dict()) == FIELDS.split()
    assert Rules.from_dict(table=rules.to_dict()) == rules
    assert (rules.name, rules.sides, len(rules.tiles), rules.num_actions) == ("custom", 2, 6, 14)
    assert PRESETS["partners"].teams
    assert (PASS, DRAW, play_action(tile=(3, 5), end=1)) == (0, 1, 39)
    assert (decode_play(action=39), action_name(action=39)) == (((3, 5), 1), "3-5 right")
    layout = Layout(rules="classic-duel")
    assert (layout.id, layout.size, layout.version) == ("v1-2p-double6", 179, 1)
    assert (layout.slices["hand"], layout.space().shape) == (slice(0, 28), (179,))

    deal = Deal(hands=[[(2, 2), (0, 1)], [(1, 2), (0, 0)]], boneyard=[(1, 1), (0, 2)])
    game = Game(rules=rules, seed=1, deals=[deal])
    assert (game.rules, game.seed, game.turn, game.round, game.winner) == (rules, 1, 0, 0, None)
    assert (game.deal, game.scores, game.hands[0]) == (deal, (0, 0), ((0, 1), (2, 2)))
    view = game.view(seat=0)
    assert isinstance(view, View)
    assert view == pickle.loads(pickle.dumps(game)).view(0) == copy.copy(game.copy()).view(0)
    assert list(view.legal_actions) == game.legal_actions() == list(view.action_mask().nonzero()[0])
    assert view.observation().dtype == np.float32
    for action, kind in [(PASS, IllegalMove), ("x", MalformedAction)]:
        with pytest.raises(kind):
            game.step(action=action)
    assert issubclass(MalformedAction, IllegalMove) & issubclass(IllegalMove, InputError)
    while not (result := game.step(game.legal_actions()[0])):
        pass
    assert result == RoundResult(0, 0, False, 0, result.hands, result.line, result.history)


def environments():
    assert isinstance(pettingzoo.make("aec", "dominoes/Dominoes-v0").unwrapped, DominoesEnv)
    aec = env(**SHARED, render_mode="ansi")
    aec.reset(seed=0, options={"deals": [Game("block-2p", seed=1).deal]})
    assert aec.state_space.contains(aec.state()) & ("seat 0" in aec.render())
    assert (aec.layout.size, aec.rules.name) == (179, "block-2p")
    for agent in aec.agent_iter():
        observation, _, terminated, _, _ = aec.last()
        assert aec.observation_space(agent).contains(observation)
        aec.step(None if terminated else aec.view(agent).legal_actions[0])

    single = gymnasium.make("dominoes_agents:Dominoes-v0", **LEARNER, render_mode="rgb_array")
    assert isinstance(single.unwrapped, DominoesGymEnv)
    has(single.reset(seed=0)[1], "action_mask round_ended won illegal_action")
    assert (single.unwrapped.view().seat, single.render().shape) == (1, (704, 960, 3))
    assert len(single.step(single.unwrapped.action_masks().argmax())) == 5
    careless = DominoesGymEnv("block-2p")
    careless.reset(seed=0)
    with pytest.warns(IllegalActionWarning):
        assert careless.step(DRAW)[2]

    made = gymnasium.make_vec("dominoes_agents:Dominoes-v0", 2, **LEARNER)
    assert isinstance(made, DominoesVectorEnv)
    envs = DominoesVectorEnv(num_envs=2, **LEARNER, render_mode="ansi", autoreset_mode="SameStep")
    info = envs.reset(seed=[0, 1])[1]
    assert (envs.view(index=1).seat, len(envs.render()), envs.layout.size) == (1, 2, 179)
    while "final_obs" not in info:
        info = envs.step(envs.action_masks().argmax(1))[4]
    has(info, "action_mask round_ended won _won illegal_action _final_obs _final_info")
    has(info["final_info"], "won _won illegal_action")
    assert info["final_obs"].shape == (2, 179)
    envs.reset(options={"reset_mask": np.array([True, False])})

    venv, done = make_vec_env(n_envs=1, seed=0, **LEARNER), False
    venv.reset()
    while not done:
        _, _, [done], [info] = venv.step(venv.action_masks().argmax(1))
    has(info, "terminal_observation TimeLimit.truncated episode is_success illegal_action")
    assert venv.env_method("view")[0].seat == 1


def agents():
    view = Game(seed=0).view(Game(seed=0).turn)
    specs = ["casual", "smart", "master", "learned", "search", "search:10", Last, Last()]
    for spec in [*specs, f"{__name__}:Last", lambda observations, masks: masks.argmax(1)]:
        agent = load(spec=spec, rules="classic-duel", seed=1, sample=True)
        assert isinstance(agent, Agent)
        assert agent.probabilities(view=view) == {agent.act(view=view): 1}
    assert list(load("search:10").values(view=view)) == list(view.legal_actions)
    assert trained_rules(spec="master") is None
    with pytest.warns(RulesWarning):
        load("learned", Rules(target_score=5))
    with pytest.raises(AgentError):
        load(lambda observations, masks: masks.argmin(1)).act(view)


def training():
    run = train(config="default", out="run", overrides=SMALL, resume=False, progress=False)
    assert (run.path, run.checkpoint) == (Path("run"), Path("run/best.safetensors"))
    assert run.best in run.history
    assert trained_rules(run.checkpoint) == Rules()
    assert list(evaluate("run", matches=2, checkpoints=True).runs) == ["run"]
    found = exploit(
        agent="casual", rules="block-2p", steps=256, matches=10, seed=1, out="x", progress=False
    )
    assert found.ci95[0] <= found.win_rate <= found.ci95[1]


def contests():
    options = Options(
        rules="block-2p", seed=1, sample=False, workers=2, scheduler=None,
        progress=lambda played, planned: None,
    )  # fmt: skip
    report = evaluate(agents="smart", against=["casual"], matches=8, record="m.jsonl", **options)
    ranked = tournament(agents=["smart"], matches=8, **options)
    tested = compare(
        agent="smart", opponent="casual", matches=8, margin=0.1, alpha=0.1, beta=0.1, **options
    )
    assert (arena.evaluate, arena.tournament, arena.compare) == (evaluate, tournament, compare)
    for each, kind in [(report, Evaluation), (ranked, Tournament), (tested, Comparison)]:
        assert isinstance(each, kind) & isinstance(each, Report)
        assert list(json.loads(each.to_json())["rules"]) == FIELDS.split()
        has(next(csv.DictReader(io.StringIO(each.to_csv()))), "agent ci95_low rules_max_pip seed")
        assert plot(report=each).axes
        assert tabulate(report=each)
    [result] = report.results
    assert isinstance(result, Result) & isinstance(result.opening, Rate)
    assert Rating("master", 0.0, (0.0, 0.0)) in ranked.ratings
    assert sorted(ranked.standings()) == ["master", "smart"]

    record = next(read_records(path="m.jsonl"))
    rounds = tuple(RoundRecord(deal=each.deal, actions=each.actions) for each in record.rounds)
    assert record == MatchRecord(rules=record.rules, players=("smart", "casual"), rounds=rounds)
    assert Path("m.jsonl").read_text().startswith(record.to_line())
    assert record.start().deal == rounds[0].deal
    *_, last = replay(record=record, agent="master")
    assert isinstance(last, Move) & (last.winner is not None)

    def stop(played, planned):
        raise KeyboardInterrupt

    with pytest.raises(Interrupted) as stopped:
        evaluate("smart", matches=800, progress=stop)
    assert 0 < stopped.value.report.results[0].matches < 800


def command(line, status=0):
    before, out = (sys.argv, warnings.formatwarning), io.TextIOWrapper(io.BytesIO())
    sys.argv = ["dominoes-rl", *line.split()]
    try:
        with contextlib.redirect_stdout(out), pytest.raises(SystemExit) as stop:
            main()
    finally:
        sys.argv, warnings.formatwarning = before
    assert stop.value.code == status, line
    out.seek(0)
    return out.read()


def commands():
    small = "--set method=rollouts --set checkpoints=1 --set selection.matches=10"
    assert "Best" in command(f"train learned --rules block-2p --out r --seed 1 --steps 256 {small}")
    assert "Best" in command("train --resume --out r --steps 512")
    attack = "exploit casual --rules block-2p --steps 256 --matches 10 --seed 1 --out e --json"
    assert json.loads(command(attack))["format"] == "dominoes-exploit"
    shared = "--rules block-2p --matches 4 --seed 1 --workers 2"
    for number, start in enumerate(
        [
            "evaluate r --against casual --against smart --checkpoints",
            "tournament casual smart",
            "compare r casual --margin 0.1 --alpha 0.1 --beta 0.1",
        ]
    ):
        picture = "" if start.startswith("compare") else f"--plot {number}.svg"
        assert "block-2p" in command(f"{start} {shared} {picture} --record {number}.jsonl")
        assert json.loads(command(f"{start} {shared} --sample --json"))["sample"]
        assert command(f"{start} {shared} --greedy --csv").startswith("agent,opponent,")
        assert "--scheduler" in command(f"{start.split()[0]} --help")
    assert Path("0.svg").stat().st_size and Path("1.svg").stat().st_size  # noqa: PT018
    assert "agent:" in command("replay 0.jsonl --match 2 --agent master")
    command("evaluate nobody", status=2)


def table():
    start = [sys.executable, "-m", "dominoes_training", "play", "search:5", "--port", "0"]
    with subprocess.Popen([*start, "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address, token = server.stdout.readline().split()[4].split("?token=")
            with httpx.Client(base_url=f"{address}api", trust_env=False, timeout=120) as client:
                client.headers["Authorization"] = f"Bearer {token}"
                routes(client)
        finally:
            server.kill()


def routes(client):
    def ask(method, path, **options):
        return client.request(method, path, **options).raise_for_status().json()

    options = ask("GET", "options")
    has(options, "presets agents labels recordLimit")
    assert list(options["presets"][0]) == ["id", *FIELDS.split()]
    has(options["agents"][0], "id label presets untrained")
    setup = {"preset": "block-2p", "target": 1, "bots": ["smart"], "daily": "2026-01-01"}
    frame = ask("POST", "matches", json=setup | {"watch": False})
    match = f"matches/{frame['id']}"
    assert ask("GET", match) == frame
    has(frame, "position latest over setup target round turn boneyard seats line first crosswise")
    has(frame["seats"][0], "label detail side score size hand pips")
    assert client.get(f"{match}/record").status_code == 409
    while not frame["over"]:
        here = {"position": frame["position"]}
        if frame["legal"]:
            has(ask("POST", f"{match}/hint", json=here)["options"][0], "action kind value")
            frame = ask(
                "POST", f"{match}/play", json=here | {"action": frame["legal"][0]["action"]}
            )
        else:
            frame = ask("POST", f"{match}/advance", json=here)
    has(frame["result"], "side points match headline reason sum")
    has(frame["moves"][0], "seat action kind tile end")
    shown = ask("GET", f"{match}/positions/0", params={"agent": "master"})
    has(shown["opinion"], "label options")
    assert shown["next"]["action"] == frame["moves"][0]["action"] or frame["round"] > 1
    record = client.get(f"{match}/record").content
    assert ask("POST", "records", params={"number": 1}, content=record)["line"] == frame["line"]
    assert client.get("matches/unknown").status_code == 404
    has(client.post("matches", json={}).json(), "error")


PARTS = [rules_and_games, environments, agents, training, contests, commands, table]

if __name__ == "__main__":
    for part in PARTS:
        part()
        print(part.__name__, "works")
