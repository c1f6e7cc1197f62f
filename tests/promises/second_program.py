"""A program written against the second release: all that `released_program.py` leaves out.

It imports nothing of the tests and nothing internal, so it runs against any later release. It
works in the current folder.
"""

import contextlib
import io
import json
import subprocess
import sys
import time
import warnings
from importlib import import_module
from pathlib import Path

import gymnasium
import httpx
import numpy as np
import pyspiel
import pytest
import torch
from sb3_contrib import MaskablePPO

from dominoes_agents import (
    DominoesGymEnv,
    DominoesVectorEnv,
    MoveFeatures,
    feature_names,
    load,
    move_features,
    trained_rules,
)
from dominoes_env import (
    DRAW,
    PASS,
    PRESETS,
    BatchStep,
    Deal,
    DominoesEnv,
    Game,
    GameBatch,
    IllegalMove,
    InputError,
    Layout,
    Rules,
    View,
    Views,
    action_name,
    batch,
    decode_play,
    env,
    play_action,
)
from dominoes_training import (
    MoveScoringPolicy,
    advise,
    compare,
    evaluate,
    exploit,
    exploitability,
    make_vec_env,
    review,
    save_checkpoint,
    sweep,
    tournament,
    train,
)
from dominoes_training.arena import GroupResult, Options, read_records, replay
from dominoes_training.cli import main

HAND, MOVES = "6-1 4-4 3-0 2-2 5-0 1-0", "6-6, 6-3"
SMALL = {"steps": 256, "checkpoints": 1, "method": "rollouts", "selection.matches": 10}
SET_SMALL = " ".join(f"--set {key}={value}" for key, value in SMALL.items())


def has(thing, names):
    present = thing if isinstance(thing, dict) else dir(thing)
    assert not set(names.split()) - set(present), (thing, names)


def first_round(rules, hands, boneyard, moves):
    """The game after `moves`, and what the last of them gave."""
    game = Game(rules, deals=[Deal(hands, boneyard)])
    results = [game.step(action) for action in moves]
    return game, results[-1]


def further_rules():
    rules = Rules(
        players=2, hand_size=3, draw=True, opening="winner", blocked_score="rivals",
        blocked_tie="no-score", teams=False, target_score=50, max_pip=4, scoring="fives",
        spinner=False, draw_limit=1, reserve=2, blocked_by="hand", all_pips=True, capicua=25,
    )  # fmt: skip
    assert (rules.players, rules.hand_size, rules.draw, rules.opening) == (2, 3, True, "winner")
    assert (rules.blocked_score, rules.blocked_tie) == ("rivals", "no-score")
    assert (rules.target_score, rules.max_pip, rules.longest_round) == (50, 4, 40)
    assert (rules.scoring, rules.spinner, rules.draw_limit, rules.reserve) == ("fives", False, 1, 2)
    assert (rules.blocked_by, rules.all_pips, rules.capicua) == ("hand", True, 25)
    assert Rules.from_dict(rules.to_dict()) == rules
    assert [PRESETS[f"fives-{seats}p"].players for seats in (2, 3, 4)] == [2, 3, 4]
    assert (PRESETS["cuban"].max_pip, len(Rules.resolve("tiny").tiles)) == (9, 10)
    assert Layout("fives-2p").id == "v2-2p-double6-spinner"
    has(Layout("fives-2p").slices, "arms halves at_spinner spinner_to_come count count_mod_5")
    assert (play_action((3, 5), 2), decode_play(149)) == (148, ((3, 5), 3))

    hands, boneyard = [[(2, 2), (0, 2)], [(0, 0), (0, 1)]], [(1, 1), (1, 2)]
    for change, after in [({}, "1-2 left"), ({"draw_limit": 1}, "pass"), ({"reserve": 1}, "pass")]:
        small = Rules(max_pip=2, hand_size=2, **change)
        game, _ = first_round(small, hands, boneyard, [play_action((2, 2), 0), DRAW])
        if not change:
            game.step(DRAW)
        assert action_name(game.legal_actions()[0]) == after

    hands, boneyard = [[(2, 2), (0, 1), (0, 2)], [(1, 2), (0, 0), (1, 1)]], []
    moves = [play_action(tile, 1) for tile in [(1, 2), (0, 1), (0, 0), (0, 2)]]
    small = Rules(max_pip=2, hand_size=3, capicua=25)
    _, result = first_round(small, hands, boneyard, [play_action((2, 2), 0), *moves])
    assert (result.winner, result.points, result.blocked, result.opener) == (0, 27, False, 0)
    assert (result.arms, result.spinner, sum(result.play_points)) == (((), ()), None, 0)

    view = View.from_moves("fives-2p", "6-1 4-4 3-0 2-2 1-0", "5-5, 5-0 left, 5-2 right, 5-4 up")
    assert (view.spinner, view.arms, view.ends) == ((5, 5), (((5, 4),), ()), (0, 2, 4, 5))
    assert (view.count, view.play_points, view.scores) == (6, (10, 10, 0, 0), (10, 10))


def positions():
    view = View.from_moves(
        rules="classic-duel", hand=HAND, moves=MOVES, seat=1, opener=1, scores=(10, 20), round=1,
        leader=1, after_tie=False,
    )  # fmt: skip
    assert (view.seat, view.opener, view.leader, view.round, view.scores) == (1, 1, 1, 1, (10, 20))
    assert (view.hand_sizes, view.boneyard_size, len(view.hand)) == ((6, 6), 14, 6)
    games = view.sample_games(count=5, seed=0)
    assert {game.view(1).key() for game in games} == {view.key()}
    assert len({game.hands[0] for game in games}) == 5
    assert len(view.key()) == 32
    assert view.key() != View.from_moves("classic-duel", HAND, MOVES).key()
    with pytest.raises(InputError):
        View.from_moves("classic-duel", HAND, "6-6, 6-1")


def batches():
    games = batch(
        size=3, rules="block-2p", episode="round", reward="points", skip_forced=True, threads=2
    )
    twin = GameBatch(3, "block-2p", "round", "points", True, 1)
    step, _ = games.reset(seed=0), twin.reset(0)
    assert isinstance(games, GameBatch) & isinstance(step, BatchStep)
    with pytest.raises(IllegalMove):
        games.step([DRAW] * 3)
    while not step.terminated.any():
        actions = step.action_mask.argmax(1)
        step = games.step(actions=actions)
        assert np.array_equal(step.observation, twin.step(actions).observation)
    assert np.array_equal(step.round_ended, step.terminated)
    assert (step.rewards.shape, step.rewards.sum()) == ((3, 2), pytest.approx(0))

    views = games.views()
    assert isinstance(views, Views)
    assert views[1] == games.view(index=1) == games.game(index=1).view(step.seat[1])
    assert np.array_equal(views.observations, step.observation)
    assert np.array_equal(views.masks, step.action_mask)
    assert np.array_equal(views.seats, step.seat)
    assert np.array_equal(views.history, games.history())
    assert np.array_equal(views.history_seats, games.history_seats())
    assert views.history.shape == (3, views[0].rules.longest_round)
    assert games.hidden().sum(1).tolist() == [14 + v.hand_sizes[1 - v.seat] for v in views]

    found = move_features(observations=views.observations, masks=views.masks, rules="block-2p")
    assert isinstance(found, MoveFeatures)
    assert found.features.shape == (len(found.turns), len(feature_names(rules="block-2p")))
    assert views.masks[found.turns, found.actions].all()


def environments():
    aec = env(rules="tiny", episode="round", reward="win", skip_forced=False, render_mode=None)
    aec.reset(seed=0)
    assert isinstance(aec, DominoesEnv)
    assert "rgb_array" in aec.metadata["render_modes"]
    seen = aec.observe("player_0")["observation"]
    assert np.array_equal(seen, aec.view(agent="player_0").observation())

    single = DominoesGymEnv(
        rules="block-2p", opponents="casual", seat=0, episode="round", reward="win",
        skip_forced=True, on_illegal="raise", render_mode=None,
    )  # fmt: skip
    envs = DominoesVectorEnv(
        num_envs=2, rules="block-2p", opponents="casual", seat=0, episode="match", reward="win",
        skip_forced=False, on_illegal="raise", threads=2, max_episode_steps=2,
    )  # fmt: skip
    venv = make_vec_env(2, rules="block-2p", threads=2, max_episode_steps=2)
    for each in (envs, venv):
        each.set_opponents(opponents=(rival := Counting()))
        each.reset()
        for _ in range(2):
            each.step(each.action_masks().argmax(1))
        assert rival.asked
        each.reset()
        assert each.history().shape == each.history_seats().shape == (2, 28)
        assert each.hidden().shape == (2, 56)
    assert list(envs.views()) == [envs.view(0), envs.view(1)]
    assert envs.get_attr(name="rules") == (PRESETS["block-2p"],) * 2
    assert np.array_equal(envs.call(name="action_masks"), envs.action_masks())
    cut = [envs.step(envs.action_masks().argmax(1))[3].all() for _ in range(2)]
    assert cut == [False, True]

    single.set_opponents(opponents=(rival := Counting()))
    single.reset(seed=0)
    done = False
    while not done:
        _, _, done, _, info = single.step(single.action_masks().argmax())
    assert info["is_success"] == info["won"]
    assert single.action_masks()[PASS]
    assert rival.asked
    short = gymnasium.make("dominoes_agents:Dominoes-v0", max_episode_steps=1)
    assert short.step(short.reset(seed=0)[1]["action_mask"].argmax())[3]


class Counting:
    name = "counting"
    asked = 0

    def act_batch(self, views):
        self.asked += len(views)
        return views.masks.argmax(1)


def agents():
    views = [View.from_moves("classic-duel", HAND, MOVES, scores=(n, 0)) for n in (0, 50)]
    for spec in ["learned", "learned:1", "search@learned:1", "search:20@learned", Counting()]:
        agent = load(spec)
        actions = list(agent.act_batch(views=views))
        assert actions == [agent.act(view) for view in views]
        assert set(actions) <= set(views[0].legal_actions)
    assert evaluate(Counting(), matches=2).results[0].agent == "counting"


def openspiel():
    import_module("dominoes_env.openspiel")
    assert pyspiel.load_game("dominoes_env(rules=block-2p)").num_distinct_actions() == 58
    game = pyspiel.load_game("dominoes_env(rules=draw-2p,max_pip=3,hand_size=3)")
    state = game.new_initial_state()
    assert state.chance_outcomes() == [(tile, pytest.approx(0.1)) for tile in range(10)]
    while not state.is_terminal():
        if state.is_chance_node():
            state.apply_action(state.legal_actions()[0])
            continue
        view = state.view(seat := state.current_player())
        assert state.legal_actions() == list(view.legal_actions)
        assert state.observation_tensor(seat)[2:] == pytest.approx(view.observation())
        other = state.resample_from_infostate(seat, pyspiel.UniformProbabilitySampler(1, 0.0, 1.0))
        assert other.information_state_string(seat) == state.information_state_string(seat)
        state.apply_action(load("master", view.rules).act(view))
    assert sum(state.returns()) == 0


def training():
    saved = []
    more = {"steps": 128, "checkpoints": 2, "hidden": [4], "rollouts.batch_size": 64}
    more |= {"selection.matches": 2, "threads": 1}
    run = train("strong", out="s", overrides=more, callback=lambda at: saved.append(at) or False)
    [at] = saved
    assert (at.steps, at.is_best, Path(at.path).exists()) == (64, True, True)
    assert [each.steps for each in train(out="s", resume=True).history] == [64, 128]
    assert trained_rules(run.checkpoint) == Rules()
    view = View.from_moves("classic-duel", HAND, MOVES)
    assert load("search:20@s").act(view) in view.legal_actions

    venv = make_vec_env(4, seed=0, episode="round", reward="points", skip_forced=True)
    shape = {"net_arch": [4], "activation_fn": torch.nn.ReLU}
    model = MaskablePPO(MoveScoringPolicy, venv, n_steps=8, batch_size=32, policy_kwargs=shape)
    model.learn(32).save("model.zip")
    save_checkpoint(model=model, path="mine.safetensors")
    action, _ = model.predict(
        view.observation(), action_masks=view.action_mask(), deterministic=True
    )
    assert {load(each).act(view) for each in (model, "model", "mine.safetensors")} == {int(action)}

    found = exploit("casual", rules="tiny", matches=4, attacks=["search"])
    assert [(each.method, each.steps, each.matches) for each in found.attacks] == [("search", 0, 4)]


def sweeps_and_groups():
    told = []
    found = sweep(
        config="default", seeds=2, vary={"hidden": [[2], [3]]}, overrides=SMALL, out="w",
        against="casual", matches=10, workers=1, progress=lambda *steps: told.append(steps),
    )  # fmt: skip
    assert (found.path, told[-1]) == (Path("w"), (1024, 1024))
    assert [each.setting for each in found.results] == [{"hidden": [2]}, {"hidden": [3]}]
    has(json.loads(found.to_json())["results"][0], "name setting opponent win_rate ci95 runs")
    assert {"sweep.json", "sweep.csv", "sweep.png"} < {each.name for each in Path("w").iterdir()}

    runs = [run.path for run in found.results[0].runs]
    report = evaluate(groups={"two": runs}, against="casual", matches=10, fresh_deals=True)
    [group] = report.groups
    assert isinstance(group, GroupResult)
    assert (group.name, group.opponent, len(group.agents)) == ("two", "casual", 2)
    assert group.win_rate == pytest.approx(np.mean(group.win_rates))
    assert (report.fresh_deals, report.caution) == (True, None)
    assert "--fresh-deals" in evaluate(Counting(), matches=2, fresh_deals=False).caution
    options = Options(fresh_deals=True, record="t.jsonl")
    [rating] = (r for r in tournament(["casual"], matches=20, **options).ratings if r.elo)
    assert (rating.agent, rating.elo < 0) == ("casual", True)
    assert compare("smart", "casual", matches=4, fresh_deals=True).fresh_deals


def analysis():
    advice = advise(
        hand=HAND, moves=MOVES, rules="classic-duel", opener=0, scores=(10, 20), round=1,
        budget=100, seed=1,
    )  # fmt: skip
    view = View.from_moves("classic-duel", HAND, MOVES, scores=(10, 20), round=1)
    assert advise(view, budget=100, seed=1).moves == advice.moves
    best, other = advice.moves
    assert {best.action, other.action} == set(view.legal_actions)
    assert other.loss == pytest.approx(best.win_chance - other.win_chance)
    assert sum(advice.holders[1].values()) == pytest.approx(6, abs=0.01)
    assert (advice.solved, json.loads(advice.to_json())["position"]["round"]) == (False, 1)

    evaluate("smart", rules=Rules(target_score=1), matches=2, record="d.jsonl")
    told, records = [], list(read_records("d.jsonl"))
    found = review(
        records="d.jsonl", first=2, budget=100, seed=1, progress=lambda *done: told.append(done)
    )
    assert told[-1] == (len(found.moves), len(found.moves))
    assert {each.agent for each in found.agents} == {"smart", "master"}
    one = review(records, match=2, seat=1, budget=100, seed=1)
    assert list(one.moves) == [each for each in found.moves if (each.match, each.seat) == (2, 1)]
    assert json.loads(review(records[0], budget=100).to_json())["format"] == "dominoes-review"

    def stop(done, total):
        if done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as stopped:
        review(records, budget=100, progress=stop)
    assert len(stopped.value.review.matches) == 1
    weighed = [each for each in replay(records[0], "search:10") if each.win_chances]
    assert set(weighed[-1].win_chances) == set(weighed[-1].view.legal_actions)

    told.clear()
    rough = exploitability(
        agent="master", rules="tiny", hands=4, seed=1, sample=False, workers=2,
        progress=lambda *done: told.append(done),
    )  # fmt: skip
    assert (rough.hands, rough.exact, told[-1]) == (4, False, (4, 4))
    exact = exploitability("master", rules="tiny")
    assert (exact.exact, exact.ci95, exact.points > 0) == (True, (exact.points,) * 2, True)
    assert json.loads(exact.to_json())["agent"] == "master"


def command(line):
    before, out = (sys.argv, warnings.formatwarning), io.TextIOWrapper(io.BytesIO())
    sys.argv = ["dominoes-rl", *line.split()]
    try:
        with contextlib.redirect_stdout(out), pytest.raises(SystemExit) as stop:
            main()
    finally:
        sys.argv, warnings.formatwarning = before
    assert stop.value.code == 0, line
    out.seek(0)
    return json.load(out) if "--json" in line else out.read()


def commands():
    assert "Best" in command(f"train --rules tiny --out r --seed 1 --set hidden=[2] {SET_SMALL}")
    command("train --resume --out r --steps 512")
    assert json.loads(Path("r/run.json").read_text())["history"][-1]["steps"] == 512
    found = command(
        f"sweep --seeds 1 --vary hidden=[2],[3] --set rules=tiny {SET_SMALL} --out w "
        "--against casual --matches 4 --workers 1 --json"
    )
    assert [each["opponent"] for each in found["results"]] == ["casual", "casual"]
    found = command(
        "exploit casual --rules tiny --attack train --steps 256 --matches 4 --seed 1 --out e --json"
    )
    assert [each["method"] for each in found["attacks"]] == ["rollouts"]

    found = command("evaluate --group g=r,e --against casual --matches 4 --fresh-deals --json")
    assert (found["groups"][0]["name"], found["fresh_deals"]) == ("g", True)
    table = command(
        "evaluate r --checkpoints --rules tiny --matches 4 --seed 1 --sample --workers 2 "
        "--record e.jsonl --plot e.svg --csv"
    )
    assert table.startswith("agent,opponent,")
    assert not command("evaluate r --matches 2 --greedy --json")["sample"]
    found = command(
        "tournament r --rules tiny --matches 4 --seed 1 --sample --fresh-deals --workers 2 "
        "--record t.jsonl --plot t.svg --json"
    )
    assert (found["seed"], found["sample"], found["fresh_deals"]) == (1, True, True)
    assert command("tournament r --matches 2 --greedy --csv").startswith("agent,opponent,")
    found = command(
        "compare r casual --margin 0.1 --alpha 0.2 --beta 0.15 --rules tiny --matches 4 --seed 1 "
        "--sample --fresh-deals --workers 2 --record c.jsonl --json"
    )
    assert [found[key] for key in ("margin", "alpha", "beta", "seed")] == [0.1, 0.2, 0.15, 1]
    assert command("compare r casual --matches 2 --greedy --csv").startswith("agent,opponent,")
    assert "agent:" in command("replay c.jsonl --match 2 --agent master")

    found = command("exploitability r --rules tiny --hands 3 --seed 1 --sample --workers 2 --json")
    assert (found["hands"], found["seed"], found["sample"]) == (3, 1, True)
    assert "best response" in command("exploitability r --hands 2 --greedy")
    found = command(
        "advise --hand 61,44,30,22,50,10,20 --moves 6-6 --opener 1 --scores 10,20 --round 1 "
        "--rules draw-2p --budget 100 --seed 1 --json"
    )
    assert (found["preset"], found["budget"], found["seed"]) == ("draw-2p", 100, 1)
    assert [found["position"][key] for key in ("opener", "round", "scores")] == [1, 1, [10, 20]]
    command("evaluate smart --matches 2 --record d.jsonl")
    found = command("review d.jsonl --match 2 --seat 1 --budget 100 --seed 1 --plot r.svg --json")
    assert {(each["match"], each["seat"]) for each in found["moves"]} == {(2, 1)}
    assert "smart" in command("review d.jsonl --first 1 --budget 100")
    assert all("<svg" in Path(f"{name}.svg").read_text() for name in "etr")


@contextlib.contextmanager
def running(*arguments, **options):
    with subprocess.Popen([sys.executable, "-m", *arguments], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def on_a_cluster():
    local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    local = [*local.split(), "--scheduler-file", str(about := Path("scheduler.json"))]
    with (
        running("dask", "scheduler", "--port", "0", *local) as scheduler,
        running("dask", "worker", "--nthreads", "1", "--no-nanny", *local),
    ):
        while not (about.exists() and about.read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.1)
        address = json.loads(about.read_text())["address"]
        for there, here in [
            (
                command(f"evaluate smart --matches 4 --json --scheduler {address}"),
                command("evaluate smart --matches 4 --json"),
            ),
            (
                command(f"tournament smart --matches 4 --json --scheduler {address}"),
                command("tournament smart --matches 4 --json"),
            ),
            (
                command(f"compare smart casual --matches 4 --json --scheduler {address}"),
                command("compare smart casual --matches 4 --json"),
            ),
            (
                command(f"exploitability smart --rules tiny --json --scheduler {address}"),
                json.loads(exploitability("smart", rules="tiny", scheduler=address).to_json()),
            ),
        ]:
            assert there == here
        there = command(f"sweep --seeds 1 {SET_SMALL} --matches 4 --json --scheduler {address}")
        again = sweep(seeds=1, overrides=SMALL, matches=4, out="again", scheduler=address)
        assert there["results"][0]["win_rate"] == again.results[0].win_rate


@contextlib.contextmanager
def serving(line):
    with running("dominoes_training", *line.split(), stdout=subprocess.PIPE) as server:
        address, token = server.stdout.readline().split()[4].split("?token=")
        with httpx.Client(base_url=address, trust_env=False, timeout=120) as client:
            client.headers["Authorization"] = f"Bearer {token}"
            yield client


def table():
    with serving("play --rules tiny --port 0 --no-browser") as client:
        routes(client)


def routes(client):
    def ask(method, path, **options):
        return client.request(method, path, **options).raise_for_status().json()

    options = ask("GET", "/api/options")
    [tiny] = (key for key, game in options["games"].items() if game["requested"])
    assert tiny.startswith("custom-")
    has(options["games"][tiny], "title about")
    has(options["agents"][0], "presets requested")

    setup = {"preset": "block-2p", "target": 1, "bots": ["smart"], "daily": "2026-01-01"}
    frame = ask("POST", "/api/matches", json=setup)
    match, number = frame["id"], 0
    has(frame, "line spinner arms ends count moves cut")
    assert client.post(f"/api/matches/{match}/review").status_code == 409
    while not frame["over"]:
        here = {"position": frame["position"]}
        if frame["legal"]:
            hint = ask("POST", f"/api/matches/{match}/hint", json=here)
            here["action"] = hint["options"][0]["action"]
            frame = ask("POST", f"/api/matches/{match}/play", json=here)
        else:
            frame = ask("POST", f"/api/matches/{match}/advance", json=here)
    assert ask("GET", f"/api/matches/{match}") == frame
    assert frame["moves"][0]["points"] == 0
    has(ask("GET", f"/api/matches/{match}/positions/{number}"), "next advisers opinion")
    record = ask("GET", f"/api/matches/{match}/record")
    assert ask("POST", "/api/records", content=json.dumps(record))["matches"] == 1

    while not (reply := ask("POST", f"/api/matches/{match}/review"))["review"]:
        assert reply["done"] < reply["total"]
    assert reply["done"] == reply["total"] == len(reply["review"]["moves"])
    choice = ask("GET", f"/api/matches/{match}/choices/{number}")
    assert choice["next"]["action"] == reply["review"]["moves"][number]["action"]
    has(choice["advice"], "options holders")

    tiles = [[6, 6], [1, 6], [4, 4], [0, 3], [2, 2], [0, 5], [0, 1]]
    entered = {"preset": "classic-duel", "target": 100, "tiles": tiles, "opener": 0}
    entered |= {"moves": [play_action((6, 6), 0), play_action((3, 6), 1)]}
    entered |= {"scores": [10, 20], "round": 1}
    frame = ask("POST", "/api/analysis/frame", json=entered)
    assert frame["line"] == [[6, 6], [6, 3]]
    advice = ask("POST", "/api/analysis/advice", json=entered)
    assert {each["action"] for each in advice["options"]} == {m["action"] for m in frame["legal"]}
    assert [each["seat"] for each in advice["holders"]] == [1]


PARTS = [
    further_rules, positions, batches, environments, agents, openspiel, training,
    sweeps_and_groups, analysis, commands, on_a_cluster, table,
]  # fmt: skip

if __name__ == "__main__":
    for part in PARTS:
        Path(part.__name__).mkdir()
        with contextlib.chdir(part.__name__):
            part()
        print(part.__name__, "works")
