import hashlib
import importlib
import pickle
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

import dominoes_agents
from dominoes_agents import AgentError, load
from dominoes_agents.loaders.specs import describe
from dominoes_agents.networks.shipped import WEIGHTS
from dominoes_env import PASS, PRESETS, Game, InputError, Rules, RulesWarning
from dominoes_training import arena
from tests.playing import choices

DATA = Path(__file__).parents[1] / "data"
VIEWS = choices("classic-duel", 0)


class Returning:
    def __init__(self, answer):
        self.answer = answer

    def act(self, view):
        return self.answer


def test_names_take_any_case():
    assert load(" Master ").name == "master"


def test_a_module_in_the_working_folder_is_found(tmp_path, monkeypatch):
    source = "class Last:\n    def act(self, view):\n        return view.legal_actions[-1]\n"
    (tmp_path / "my_last_bot.py").write_text(source + "bot = Last()\nnumber = 3\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    for spec in ("my_last_bot:bot", "my_last_bot:Last"):
        bot = pickle.loads(pickle.dumps(load(spec)))
        assert bot.act(VIEWS[0]) == VIEWS[0].legal_actions[-1]
    with pytest.raises(InputError, match="is no agent"):
        load("my_last_bot:number")
    with pytest.raises(InputError, match="no attribute 'missing'"):
        load("my_last_bot:missing")


@pytest.mark.parametrize(
    ("name", "steps", "run", "sampling"),
    [
        ("run-v2/checkpoints/step-0000000256.safetensors", 256, None, "greedy"),
        ("run-v1-ppo", 512, "run-v1-ppo", "greedy"),
        ("solution-v1.safetensors", None, None, "sampled"),
    ],
)
def test_a_file_is_described_before_any_rules_are_chosen(name, steps, run, sampling):
    path = DATA / name
    found = describe(path)
    data = (path / "best.safetensors" if path.is_dir() else path).read_bytes()
    assert found.about.digest == hashlib.sha256(data).hexdigest()
    assert (found.about.steps, found.about.run) == (steps, run and DATA / run)
    assert found.about.sampling == sampling
    assert load(found, found.rules).about == found.about
    assert load(found, found.rules, sample=True).about.sampling == "sampled"


def test_what_has_been_described_is_not_read_again(tmp_path):
    class Counted(Returning):
        made = 0

        def __init__(self):
            Counted.made += 1

    shutil.copy(DATA / "checkpoint-v1.safetensors", path := tmp_path / "copy.safetensors")
    found = describe(path)
    path.unlink()
    assert load(found, found.rules).digest == found.about.digest
    load(describe(Counted))
    assert Counted.made == 1


def test_a_batched_function_gets_the_environments_arrays():
    def function(observations, masks):
        assert np.array_equal(observations, [VIEWS[0].observation()])
        return masks.argmax(1)

    assert load(function).act(VIEWS[0]) == VIEWS[0].legal_actions[0]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (Returning(PASS), "'Returning' chose an illegal move at <View of seat"),
        (Returning(None), "integer id"),
        (lambda observations, masks: np.zeros(len(masks), int), "a tile can be played"),
        (lambda observations, masks: masks.argmax(1) + 0.0, "integer id"),
        (lambda observations, masks: [99], "out of range"),
        (lambda observations, masks: masks, "one action for each"),
        (lambda observations, masks: 1 / 0, "raised ZeroDivisionError at"),
    ],
)
def test_a_faulty_agent_is_named(spec, message):
    with pytest.raises(AgentError, match=message):
        load(spec).act(VIEWS[0])


def test_after_an_opponent_fails_the_environment_wants_a_reset():
    envs = gymnasium.make_vec("dominoes_agents:Dominoes-v0", 8, opponents=Returning(PASS))
    with pytest.raises(AgentError):
        envs.reset(seed=0)
    with pytest.raises(ResetNeeded):
        envs.step([0] * 8)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("smrat", "Did you mean 'smart'"),
        ("", "Unknown agent"),
        ("runs/none", "cannot be read: No such file"),
        ("no_such_module:bot", "cannot be imported"),
        ("a\0b", "not a usable path"),
        (3, "is no agent"),
    ],
)
def test_a_bad_spec_is_explained(spec, message):
    with pytest.raises(InputError, match=message):
        load(spec)


def test_an_agent_needs_a_view_of_its_own_table_and_turn():
    game = Game("classic-4p", seed=0)
    with pytest.raises(InputError, match="takes a View"):
        load("master").act(game)
    with pytest.raises(InputError, match="not on turn"):
        load("master").act(game.view((game.turn + 1) % 4))
    with pytest.raises(InputError, match="loaded for 2 players"):
        load("learned").act(game.view(game.turn))


@pytest.mark.parametrize("bot", [load("casual"), load("learned", sample=True)])
def test_a_random_agent_plays_by_its_probabilities(bot):
    view = max(VIEWS, key=lambda view: -max(bot.probabilities(view).values()))
    played = [bot.act(view) for _ in range(2000)]
    for action, chance in bot.probabilities(view).items():
        assert played.count(action) / 2000 == pytest.approx(chance, abs=0.04)


@pytest.mark.parametrize("preset", PRESETS)
def test_learned_is_trained_for_each_preset(preset):
    with warnings.catch_warnings(action="error"):
        [result] = arena.evaluate("learned", "casual", rules=preset, matches=100).results
    assert result.ci95[0] > 1 / PRESETS[preset].sides


@pytest.mark.slow
@pytest.mark.parametrize("preset", PRESETS)
def test_learned_beats_master_on_each_preset(preset):
    result = arena.evaluate("learned", rules=preset, matches=3000).results[0]
    assert result.ci95[0] > 1 / PRESETS[preset].sides + 0.02


def test_learned_says_when_the_rules_are_new_to_it():
    rules = Rules.preset("partners", max_pip=9, hand_size=10)
    with pytest.warns(RulesWarning, match=r"\(partners\).*max_pip 9 instead of 6"):
        result = arena.evaluate("learned", "smart", rules=rules, matches=300).results[0]
    assert result.ci95[0] > 0.5


def test_a_loaded_agent_follows_the_rules_and_sampling_asked_for():
    class Checking:
        def act(self, view):
            assert view.rules.name == "block-2p"
            return view.legal_actions[0]

    def rate(agent, **options):
        return arena.evaluate(agent, matches=300, **options).results[0].win_rate

    assert rate(load(Checking()), rules="block-2p") < 0.5
    assert load(Checking()).act(choices("block-2p", 0)[0]) > PASS
    assert rate(load("learned"), sample=True) == rate("learned", sample=True) != rate("learned")
    assert load(load("learned"), "block-2p").digest == load("learned", "block-2p").digest
    assert rate(load("learned", sample=True)) == rate("learned", sample=True)
    assert rate(load("learned", sample=True), sample=False) == rate("learned")


def test_learned_answers_views_of_other_rules_with_the_weights_for_those():
    views = [view for seed in range(5) for view in choices("block-2p", seed)]
    duel, block = load("learned"), load("learned", "block-2p")
    assert np.array_equal(duel.probabilities_batch(views), block.probabilities_batch(views))
    assert [duel.act(view) for view in views] == block.act_batch(views).tolist()
    assert np.array_equal(duel.act_batch(VIEWS), load("learned").act_batch(VIEWS))


BOT = """
from pathlib import Path
import edited_helper

PLACE = int(Path("place").read_text())

class Bot:
    def act(self, view):
        return view.legal_actions[PLACE + edited_helper.SHIFT]
"""
WORKER = """
import pickle, sys
from dominoes_env import InputError
for line in sys.stdin:
    agent, view = line.split()
    try:
        print(pickle.loads(bytes.fromhex(agent)).act(pickle.loads(bytes.fromhex(view))), flush=True)
    except InputError as error:
        print(error, flush=True)
"""


@pytest.fixture
def edited_bot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for name, text in {"edited_bot.py": BOT, "edited_helper.py": "SHIFT = 0", "place": "0"}.items():
        Path(name).write_text(text)
    yield "edited_bot:Bot"
    del sys.modules["edited_bot"], sys.modules["edited_helper"]


def test_a_module_that_was_edited_after_its_import_is_refused_until_reloaded(edited_bot):
    assert load(edited_bot).act(VIEWS[0]) == VIEWS[0].legal_actions[0]
    Path("edited_bot.py").write_text(BOT + "PLACE = -1")
    with pytest.raises(InputError, match=r"edited_bot\.py was edited after it was imported"):
        load(edited_bot)
    importlib.reload(sys.modules["edited_bot"])
    assert load(edited_bot).act(VIEWS[0]) == VIEWS[0].legal_actions[-1]


@pytest.mark.slow
def test_a_long_lived_worker_plays_the_senders_code_and_weights_or_refuses(edited_bot):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    first, *_, last = map(str, VIEWS[0].legal_actions)
    with subprocess.Popen([sys.executable, "-c", WORKER], **pipes) as worker:

        def played_there(spec):
            sent = (pickle.dumps(each).hex() for each in (load(spec), VIEWS[0]))
            print(*sent, file=worker.stdin, flush=True)
            return worker.stdout.readline().strip()

        assert played_there(edited_bot) == first
        Path("place").write_text("-1")
        assert played_there(edited_bot) == last
        Path("edited_bot.py").write_text(BOT + "PLACE = 0")
        module = importlib.reload(sys.modules["edited_bot"])
        assert "another version of the module edited_bot" in played_there(module.Bot())
        assert played_there(edited_bot) == first
        Path("edited_helper.py").write_text("SHIFT = -1")
        importlib.reload(sys.modules["edited_helper"])
        assert "another version of the module edited_helper" in played_there(edited_bot)


def test_the_shipped_weights_are_small():
    first, second, third = ({p.stem for p in WEIGHTS.glob(f"learned-{n}/*")} for n in (1, 2, 3))
    assert first == second == set(PRESETS) - {"fives-partners"}
    assert second | third == set(PRESETS)
    assert sum(path.stat().st_size for path in WEIGHTS.rglob("*")) < 10**7


@pytest.mark.parametrize("spec", ["learned:1", "search:20", "search:20@learned:1"])
def test_a_built_in_name_with_a_colon_is_not_taken_for_a_module(spec):
    assert dominoes_agents.trained_rules(spec) is None
    assert dominoes_agents.load(spec).name == spec


def test_a_numbered_learned_names_the_same_weights_for_good():
    digests = [dominoes_agents.load(f"learned:{number}").digest[:16] for number in (1, 2)]
    assert digests == ["3760988a6cf133d4", "47bf9a390c4a07b2"]


def test_a_version_keeps_to_the_weights_that_it_had_and_takes_the_unchanged_from_the_last():
    def digest(spec, rules):
        return dominoes_agents.load(spec, rules).digest

    with pytest.warns(RulesWarning, match="fives-4p"):
        assert digest("learned:2", "fives-partners") == digest("learned:2", "fives-4p")
    assert digest("learned:3", "cuban") == digest("learned:2", "cuban")
    assert digest("learned", "fives-2p") == digest("learned:3", "fives-2p")
    assert digest("learned", "fives-2p") != digest("learned:2", "fives-2p")


def test_search_answers_views_of_other_rules_as_if_loaded_for_those():
    duel, block = load("search:20"), load("search:20", "block-2p")
    for view in choices("block-2p", 0)[:3]:
        assert (duel.act(view), duel.values(view)) == (block.act(view), block.values(view))
