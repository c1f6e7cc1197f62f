"""Which deals search believes in, and what it takes a score to be worth."""

import random
from collections import Counter

import numpy as np
import pytest

from dominoes_agents import load
from dominoes_agents.chances import STANDARD, match_chance
from dominoes_agents.search.bot import SearchBot
from dominoes_agents.search.lookahead import SEARCH, UNFINISHED, search_one
from dominoes_env import DRAW, Deal, Game, Rules, decode_play
from dominoes_env.actions import tiles_in
from dominoes_env.engine.belief import CLUE
from dominoes_env.engine.state import NOBODY
from dominoes_env.jit.kernel import kernel
from dominoes_env.positions.view import sights_of
from dominoes_env.rules import empty_table
from tests.playing import choices, replayed

RULES = Rules.preset("block-2p")


def searched(view, key, budget, bots=None):
    """Return the search's own record, which ends with the last deal that it kept."""
    searches, styles = np.zeros(1, SEARCH), bots or load("search", view.rules)._bots
    searches["random_share"], searches["formula"] = 0.04, STANDARD
    arguments = searches, np.zeros(55, CLUE), styles.arguments()
    while search_one(sights_of(view), key, budget, *arguments) == UNFINISHED:
        pass
    return searches[0]


def test_it_favours_deals_on_which_either_style_would_have_played_so():
    bots = {name: load(name, RULES) for name in ("master", "learned:1")}
    kept, fitting, rng = Counter(), Counter(), random.Random(0)
    for seed in range(12):
        game = Game(RULES, seed=seed)
        for _ in range(2):
            game.step(bots["master"].act(game.view(game.turn)))
        view = game.view(game.turn)
        opening, (rival, reply) = view.history
        if reply <= DRAW or len(view.legal_actions) < 2:
            continue
        own, played = game.deal.hands[view.seat], decode_play(reply)[0]
        unseen = sorted(set(RULES.tiles) - {*own, played})

        def styles_that_explain(held, known=(own, played, unseen, opening, rival, reply)):
            own, played, unseen, opening, rival, reply = known
            hands = [own, [*held, played]][:: 1 if rival else -1]
            twin = replayed(RULES, Deal(hands, set(unseen) - set(held)), [opening])
            return twin and tuple(
                n for n, bot in bots.items() if bot.act(twin.view(rival)) == reply
            )

        for key in range(150):
            last = searched(view, key, 20)["state"]["hands"][rival]
            kept[styles_that_explain(tiles_in(int(last)))] += 1
            fitting[styles_that_explain(rng.sample(unseen, 6))] += 1
    for styles in [("master",), ("learned:1",)]:
        assert kept[styles] / kept[()] > 3 * fitting[styles] / fitting[()]


def test_close_choices_get_the_whole_budget_and_clear_ones_do_not():
    deals = [searched(view, 0, 3000)["deals"] for view in choices(RULES, 0, rounds=4)]
    assert min(deals) < 60
    assert max(deals) > 400


@kernel
def chance_of(tables, seat):
    return match_chance(tables[0], seat, STANDARD)


def after_a_round(rules, winner, won_match=False):
    tables = empty_table(rules).reshape(1)
    tables["round_winner"], tables["winner"] = winner, winner if won_match else NOBODY
    return [chance_of(tables, seat) for seat in range(rules.players)]


def test_a_match_is_won_by_both_partners():
    assert after_a_round(Rules.preset("partners"), 2, won_match=True) == [1, 0, 1, 0]


def test_the_free_lead_is_worth_something_where_the_winner_gets_it():
    assert after_a_round(Rules(), 1) == pytest.approx([0.5, 0.5])
    assert 0.5 < after_a_round(RULES, 1)[1] < 0.6


def test_search_that_knows_its_rival_plays_it_out_by_that_policy():
    views, values = choices(RULES, 0)[:6], {}
    for name in ("casual", "learned"):
        bot = SearchBot(RULES, budget=300, rival=load(name, RULES))
        values[name] = np.mean([max(bot.values(view).values()) for view in views])
    assert values["casual"] > values["learned"] + 0.01


@pytest.mark.filterwarnings("ignore::dominoes_env.RulesWarning")
def test_in_views_that_playouts_often_meet_it_plays_as_the_judge_would():
    rules, rng = Rules(hand_size=14), random.Random(0)
    judge, quick = load("learned", rules), load("learned:1", rules)
    bots = SearchBot(rules, rival=load("master", rules))._bots
    differing = 0
    for seed in range(10):
        game = Game(rules, seed=seed)
        for _ in range(6):
            game.step(rng.choice(game.legal_actions()))
        seat = game.turn
        # Nothing is hidden and the rival is known, so a choice's playouts all meet the same views.
        table = searched(game.view(seat), 0, 3000, bots)["branch"]["table"]
        first, *later = table["history"][6 : table["length"]].tolist()
        game.step(first)
        for action in later:
            if game.turn == seat:
                assert action == judge.act(game.view(seat))
                differing += action != quick.act(game.view(seat))
            game.step(action)
    assert differing >= 3


def test_its_hash_differs_with_its_budget_its_network_and_its_rival():
    specs = "learned", "search", "search:10", "search@learned:1", "search:10@learned:1"
    rivals = [load(name, RULES) for name in ("smart", "master", "learned:1", "learned:2")]
    rivals.append(load("learned:1", RULES, sample=True))
    bots = [load(spec, RULES) for spec in specs] + [SearchBot(RULES, rival=each) for each in rivals]
    assert len({bot.digest for bot in bots}) == len(bots)
    assert load("search:3000@learned", RULES, seed=1).digest == load("search", RULES).digest
