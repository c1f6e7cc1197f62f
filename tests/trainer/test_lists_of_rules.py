"""A config whose `rules` is a list."""

import warnings
from collections import Counter
from pathlib import Path

import pytest

from dominoes_agents import trained_rules
from dominoes_agents.play.rollouts import PairedRollouts
from dominoes_env import InputError, Rules, RulesWarning
from dominoes_training import sweep, train
from dominoes_training.trainer.config import Config, override, parse_assignments, read_config
from dominoes_training.trainer.methods import ppo, rollouts
from tests.trainer.test_train import METHODS, PPO, weights

BLOCK, PARTNERS, ALONE = map(Rules.preset, ["block-2p", "partners", "block-4p"])
SHORT = Rules.preset("block-2p", hand_size=3, target_score=10)
SHORTER = {"steps": 1536, "selection.matches": 4}
QUICK = PPO | SHORTER


@pytest.mark.parametrize("method", METHODS)
def test_every_entry_counts_and_a_resume_is_exact(tmp_path, method):
    def run(name, rules, **more):
        return train(
            out=tmp_path / name, overrides=METHODS[method] | SHORTER | {"rules": rules}, **more
        )

    with warnings.catch_warnings():
        warnings.simplefilter("error", RulesWarning)  # its past selves know all the rules
        whole = run("whole", [BLOCK, SHORT])
    run("parts", [BLOCK, SHORT], callback=lambda saved: False)
    assert weights(train(out=tmp_path / "parts", resume=True).path) == weights(whole.path)
    assert weights(run("first", [BLOCK, BLOCK]).path) != weights(whole.path)
    assert weights(run("one", [BLOCK]).path) == weights(run("bare", BLOCK).path)
    assert trained_rules(whole.path) == BLOCK
    with pytest.raises(InputError, match="other settings for rules"):
        run("whole", [SHORT, BLOCK], resume=True)


def test_ppo_shares_out_its_games_and_an_opponent_sees_the_rules_of_each(tmp_path):
    class Watcher:
        def act_batch(self, views):
            most[views.rules] = max(most[views.rules], len(views))
            assert len(views[0].hand) <= views.rules.hand_size
            return views.masks.argmax(1)

    most, mix = Counter(), [SHORT, BLOCK, SHORT, SHORT]
    train(out=tmp_path, overrides=QUICK | {"rules": mix, "opponents": Watcher()})
    assert 8 < most[SHORT] <= 24
    assert 0 < most[BLOCK] <= 8


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("mix", [[PARTNERS, ALONE], [ALONE, PARTNERS]])
def test_the_learner_sits_opposite_itself_only_in_partnerships(tmp_path, monkeypatch, method, mix):
    seated, make_batch = set(), ppo.DominoesVectorEnv

    def note(rules, opponents):
        for lineup in (lineup for lineup, weight in opponents.items() if weight):
            seats = lineup if isinstance(lineup, tuple) else [lineup] * 3
            seated.add((rules, *(agent.name for agent in seats)))

    class Noting(PairedRollouts):
        def __init__(self, learner, opponents, mix):
            super().__init__(learner, opponents, mix)
            self.given = [(rules, opponents) for rules in mix]

        def explore(self, *arguments):
            for each in self.given:
                note(*each)
            return super().explore(*arguments)

    def noting_batch(size, rules, *, opponents, **options):
        note(rules, opponents)
        return make_batch(size, rules, opponents=opponents, **options)

    monkeypatch.setattr(rollouts, "PairedRollouts", Noting)
    monkeypatch.setattr(ppo, "DominoesVectorEnv", noting_batch)
    changes = {"rules": mix, "opponents": "smart"}
    changes |= {"rollouts.batch_size": 8} if method == "rollouts" else {}
    train(out=tmp_path, overrides=METHODS[method] | SHORTER | changes)
    assert {each for each in seated if "casual" not in each} == {
        (PARTNERS, "smart", "self", "smart"),
        (ALONE, "smart", "smart", "smart"),
    }


def test_entries_are_named_as_single_rules_are_and_set_changes_each(tmp_path):
    (tmp_path / "house.toml").write_text('preset = "block-2p"\nhand_size = 3')
    text = 'rules = ["block-2p", "house.toml", { preset = "draw-2p", reserve = 2 }]'
    (tmp_path / "a.toml").write_text(text)
    config = override(read_config(tmp_path / "a.toml"), {"rules.target_score": 10})
    assert config.mix == (
        Rules.preset("block-2p", target_score=10),
        SHORT,
        Rules.preset("draw-2p", reserve=2, target_score=10),
    )
    typed = parse_assignments(['rules=["partners", "block-4p"]', "rules.hand_size=5"])
    assert [(r.teams, r.hand_size) for r in override(Config(), typed).mix] == [
        (True, 5),
        (False, 5),
    ]


def test_a_sweep_varies_lists(tmp_path):
    vary = {"rules": [[BLOCK, SHORT], "block-2p"]}
    found = sweep(seeds=1, vary=vary, overrides=QUICK, matches=4, out=tmp_path / "sweep")
    assert found.results[0].setting == {"rules": [BLOCK.to_dict(), SHORT.to_dict()]}
    alone = train(out=tmp_path / "run", overrides=QUICK | {"rules": [BLOCK, SHORT]})
    assert weights(Path(found.results[0].runs[0].path)) == weights(alone.path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rules": []}, "length of the list"),
        ({"rules": ["block-2p"] * 1001}, "from 1 to 1,000"),
        ({"rules": ["block-2p", "block-3p"]}, r"number 2 \(block-3p\) has v1-3p"),
        ({"rules": ["block-2p", "blok-2p"]}, "number 2 of the list.*Did you mean 'block-2p'"),
        ({"rules": ["block-2p", ["block-2p"]]}, "number 2 of the list"),
        ({"rules": ["block-2p"] * 33}, "n_envs must be at least 33"),
        ({"rules.hand_size": 1}, "no seat has a choice"),
    ],
)
def test_a_list_that_cannot_be_trained_on_is_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        train(out=tmp_path / "run", overrides=QUICK | changes)
    assert not list(tmp_path.iterdir())
