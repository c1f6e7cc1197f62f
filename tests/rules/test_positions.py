"""Positions without their hidden tiles: typed ones, their keys, and the games that fit them."""

import io
import pickle
import random
from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from dominoes_env import (
    DRAW,
    PRESETS,
    Game,
    IllegalMove,
    InputError,
    MalformedAction,
    Rules,
    View,
    action_name,
)
from dominoes_env.positions.typed import PositionError
from tests.bots.test_search import fitting_deals
from tests.playing import positions, replayed
from tests.strategies import any_rules, deal_from, seeds

HAND = "6-1 4-4 3-0 2-2 5-0 1-0"
TINY_DECKS = [d for d in permutations(Rules(2, 2, max_pip=2).tiles) if d[0] < d[1] and d[2] < d[3]]


def retyped(view, after_tie=False, as_text=False):
    actions = [action for _, action in view.history]
    return View.from_moves(
        view.rules,
        " ".join(f"{high}|{low}" for low, high in view.hand) if as_text else view.hand,
        ", ".join(map(action_name, actions)) if as_text else actions,
        seat=view.seat,
        opener=view.opener,
        scores=view.scores,
        round=view.round,
        leader=view.leader,
        after_tie=after_tie,
    )


def assert_every_view_comes_back(rules, seed, rounds):
    game, rng, tied = Game(rules, seed=seed), random.Random(seed), False
    while game.round < rounds:
        view = game.view(rng.randrange(game.rules.players))
        again = retyped(view, tied, as_text=rng.random() < 0.5)
        assert (again, again.key(), again.legal_actions) == (view, view.key(), view.legal_actions)
        assert np.array_equal(again.observation(), view.observation())
        if game.winner is not None:
            break
        if result := game.step(rng.choice(game.legal_actions())):
            tied = result.winner is None


@pytest.mark.parametrize("preset", PRESETS)
def test_from_moves_gives_back_every_view_of_a_match(preset):
    assert_every_view_comes_back(preset, 0, rounds=100)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(any_rules, seeds)
def test_and_under_any_rules(rules, seed):
    assert_every_view_comes_back(rules, seed, rounds=3)


@pytest.mark.parametrize(
    ("hand", "moves"),
    [
        ("16,44,03,22,05,01", "66 36"),
        ("[6|1][4|4] [3|0]\r\n[2|2];[5|0], [1|0].", "6:6\n6:3 ON 6"),
        ("(6, 1), (4, 4), (3, 0), (2, 2), (5, 0), (1, 0)", "6 - 6, 3-6L"),
        ("\ufeff6\u20131\u00a04\u20114 3\u22120 \uff12-\uff12 5/0 1-0 ", "6-6 Right,6-3 Left"),
        ([(6, 1), "4-4", [3, 0], np.array([2, 2]), "50 10"], ["6-6", np.int64(50)]),
        ("Hand: 6 1, 4 4, 3 0, 2 2, 5 0, 1 0", "moves  seat 0: 6-6 left, seat 1: 3-6 left"),
        ("[[6, 1], [4, 4], [3, 0], [2, 2], [5, 0], [1, 0]]", '["6-6", "3-6 left"]'),
        ("[(6, 1), (4, 4), (3, 0), (2, 2), (5, 0), (1, 0)]", "['6-6', '3-6']"),
        ("six-one, double four, 3-blank, double-2, 5x0 and 1\u00b70", "Double six, then six-three"),
        ("\U0001f05c\U0001f051\U0001f046\U0001f073\U0001f054\U0001f038", "6-6 -> 6-3"),
        ("[6-1, 4-4, 3-0, 2-2, 5-0, 1-0]", "1. 6-6\n2. 6-3 (left)"),
        (HAND, "1) Me: 6-6\t2) Rival: 6-3 on the left"),
        (HAND, "1. 66 63L"),
        (HAND, "I played the double six. Ren\u00e9 plays [6|3] on the 6!"),
        (HAND, "- **P1:** 6-6\n- **P2:** 6-3 @6"),
        (HAND, "Player 1: 6-6; Player 2: 6-3 left (on 6)"),
        (HAND, "0: 6-6, 1: 6-3"),
        (HAND, "L: 6-6 R: 6-3"),
    ],
)
def test_it_reads_what_people_type(hand, moves):
    assert View.from_moves("classic-duel", hand, moves) == View.from_moves(
        "classic-duel", HAND, "6-6, 6-3"
    )


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"moves": "6-6, 6-1"}, "1-6 comes twice: in the hand and at move 2"),
        ({"hand": HAND + " 1-6"}, "1-6 comes twice"),
        ({"moves": "6-6, 5-3"}, r"Move 2 \(5-3\): it fits no end. The ends are 6 \(left\)"),
        ({"moves": "6-6, 6-3, 3-2 right"}, "does not fit there.*Did you mean 2-3 on 3"),
        ({"moves": "6-6, 6-3, 6-2, 3-2"}, r"Move 4.*two ways.*left \(on 3\) or 2-3 right \(on 2\)"),
        ({"moves": "6-6, 7-6"}, "6-7, at move 2, is not in a set that goes up to 6"),
        ({"hand": "6-1 4-4"}, "has 2 tiles, but should have 6: seat 0 was dealt 7, drew 0 and pl"),
        ({"moves": "6-6, pass"}, "Move 2 .* must draw"),
        ({"moves": "6-6, draw", "rules": "block-2p"}, "no drawing"),
        ({"moves": "draw"}, "opens with a tile"),
        ({"moves": "6-6 on 6"}, "first tile"),
        ({"moves": "6-6" + " draw" * 15}, "Move 16 .*boneyard is empty"),
        (
            {"moves": "6-6 6-3 pass pass", "rules": "block-2p"},
            r"Move 3 .*seat 0 must then have held 0-3",
        ),
        ({"moves": "6-6 6-3 pass pass pass", "rules": "block-2p"}, "Move 5 .*was blocked"),
        (
            {"moves": "6-6 pass 6-2 2-1 1-1 6-5", "hand": "44 30 22 50", "rules": "block-2p"},
            r"Move 2 \(pass\): seat 1 must then have held 5-6",
        ),
        ({"moves": "6-6" + " draw" * 11}, r"Move 1\d \(draw\): seat 1 must then have held one of"),
        ({"moves": "3-3, 3-6"}, r"Move 1 \(3-3\): the best tile .* outranked by 4-4"),
        ({"moves": "5-5 5-6 6-6", "hand": "44 30 22 50 10"}, "Move 1 .* outranked by 6-6"),
        ({"moves": "", "hand": HAND + " 6-6", "opener": 1}, "Seat 1 cannot open"),
        ({"moves": "", "hand": HAND + " 6-5", "rules": "partners"}, "one of 5-5, 6-6"),
        ({"moves": "6-6, 6 3 3"}, "In the moves, '6 3 3' cannot be read"),
        ({"moves": "6-6, draws 6-3"}, "'draws 6-3' cannot be read"),
        ({"moves": "seat 0: 6-6, seat 0: 6-3"}, "given to seat 0, but the turn is that of seat 1"),
        ({"moves": "Ann: 6-6, Ann: 6-3"}, "given to ann, but the turn is that of seat 1"),
        ({"moves": "A: 6-6, B: 6-3, C: 3-2"}, "given to c, but the turn is that of a"),
        ({"moves": "seat 1: 6-6, 6-3", "opener": 0}, "Seat 0 is taken to have opened"),
        ({"moves": "3-3, 3-6"}, 'first_opening = "any"'),
        ({"moves": "6-6, 636"}, "'636' cannot be read"),
        ({"moves": "6-6, 6-3 lft"}, "'lft' cannot be read"),
        ({"hand": "6-1 left"}, "only tiles"),
        ({"hand": 61}, "text or a list"),
        ({"moves": [999]}, "out of range"),
        ({"moves": " " * 10_001}, "limit of 10,000 characters"),
        ({"moves": iter(int, 1)}, "limit of 1,000 entries"),
        ({"scores": (100, 0)}, "already won"),
        ({"scores": (1,)}, "2 numbers"),
        ({"scores": (1, 2, 3, 4), "rules": "partners"}, "Partners share"),
        ({"seat": 2}, "seat must be"),
    ],
)
def test_a_position_that_cannot_be_is_refused_with_its_cause(changes, words):
    with pytest.raises(InputError, match=words):
        View.from_moves(**{"rules": "classic-duel", "hand": HAND, "moves": "6-6, 6-3"} | changes)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.booleans(), st.randoms(use_true_random=False))
def test_a_position_is_accepted_exactly_if_some_deal_leads_to_it(seed, draw, rng):
    """One tile of the hand is swapped for an unseen one, and every deal is then tried."""
    rules = Rules(max_pip=2, hand_size=2, draw=draw)
    view = rng.choice([game.view(0) for game in positions(rules, seed, rounds=1)])
    seen = {*view.hand, *(tuple(sorted(tile)) for tile in view.line)}
    hand = sorted([*view.hand[1:], rng.choice(sorted(set(rules.tiles) - seen))])
    twins = (replayed(rules, deal_from(rules, list(d)), view.history) for d in TINY_DECKS)
    views = [twin.view(0) for twin in twins if twin]
    exists = any(sorted(v.hand) == hand and v.opener == view.opener for v in views)
    try:
        View.from_moves(rules, hand, [action for _, action in view.history], opener=view.opener)
    except InputError:
        assert not exists
    else:
        assert exists


@settings(max_examples=40, derandomize=True, deadline=None)
@given(any_rules, seeds)
def test_sampled_games_are_in_the_position_and_could_have_been_played(rules, seed):
    for turn, game in enumerate(positions(rules, seed, rounds=2)):
        view = game.view(turn % rules.players)
        [twin] = view.sample_games(1, seed=seed)
        assert (twin.view(view.seat), twin.turn) == (view, game.turn)
        if not view.round:
            again = replayed(rules, twin.deal, view.history)
            assert (again.hands, again.turn) == (twin.hands, twin.turn)


@pytest.mark.parametrize("rules", [Rules(max_pip=3, hand_size=3), Rules(3, 2, max_pip=3)])
def test_sampled_games_match_exact_enumeration(rules):
    checked = 0
    for game in (game for seed in range(200) for game in positions(rules, seed, rounds=1)):
        view = game.view(game.turn)
        drawers = [seat for seat, action in view.history if action == DRAW]
        if not 2 <= len(drawers) <= 3 or set(drawers) == {game.turn}:
            continue
        if len(exact := Counter(fitting_deals(game))) < 3:
            continue
        found = Counter(twin.hands for twin in view.sample_games(8000, seed=0))
        assert found.keys() == exact.keys()
        for hands, ways in exact.items():
            assert found[hands] / 8000 == pytest.approx(ways / exact.total(), abs=0.02)
        if (checked := checked + 1) == 4:
            break
    assert checked == 4


def test_samples_follow_their_seed_and_deal_on_differently():
    view = View.from_moves("classic-duel", HAND, "6-6, 6-3")
    first, again, other = ([g.deal for g in view.sample_games(5, seed)] for seed in (0, 0, 1))
    assert first == again != other
    assert len({game.seed for game in view.sample_games(5)}) == 5
    with pytest.raises(InputError, match="from 0 to 100,000"):
        view.sample_games(10**9)


def test_keys_are_equal_exactly_when_two_seats_know_the_same():
    rules, known = Rules(max_pip=2, hand_size=2, target_score=3), {}
    for game in (game for seed in range(150) for game in positions(rules, seed)):
        for view in map(game.view, range(2)):
            facts = view.seat, view.hand, view.history, view.scores, view.round
            known.setdefault(view.key(), set()).add((*facts, view.opener, view.leader))
    assert all(len(each) == 1 for each in known.values())
    assert len(set.union(*known.values())) == len(known)
    assert (
        len({View.from_moves(name, HAND, "66 63").key() for name in ("draw-2p", "block-2p")}) == 2
    )


def test_a_notebook_shows_games_and_views_and_a_view_hides_tiles():
    view = View.from_moves("classic-duel", HAND, "6-6, 6-3")
    one, other = view.sample_games(2, seed=0)
    assert Image.open(io.BytesIO(one._repr_png_())).size == (960, 704)
    assert one._repr_png_() != other._repr_png_()
    assert one.view(0)._repr_png_() == other.view(0)._repr_png_() != one.view(1)._repr_png_()


def test_shipped_rules_files_go_by_name_unless_a_file_has_it(tmp_path, monkeypatch):
    assert (Rules.resolve("Tiny").max_pip, Rules.resolve("double_nine").max_pip) == (3, 9)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiny").write_text("max_pip = 5")
    assert Rules.resolve("tiny").max_pip == 5


@pytest.mark.parametrize(
    "drawing",
    ["draw x3", "draws 3", "drew three tiles", "3 draws", "3x draw", "Bo draws, draw (2)"],
)
def test_several_draws_can_be_written_as_one(drawing):
    typed = View.from_moves("classic-duel", HAND, f"6-6, {drawing}, 6-3")
    assert typed == View.from_moves("classic-duel", HAND, "6-6 draw draw draw 6-3")


def test_knocks_and_scores_are_read_as_a_score_sheet_has_them():
    rules = Rules.preset("block-2p", scoring="fives")
    typed = View.from_moves(rules, HAND, "5-5 (+10), 5-3 for 0")
    assert (typed.scores, typed.ends) == ((10, 0), (3, 5))
    assert View.from_moves("block-2p", HAND, "6-6, Bo knocks").history[-1] == (1, 0)


def test_a_first_move_that_names_its_seat_gives_the_opener():
    assert View.from_moves("classic-duel", HAND + " 2-3", "seat 1: 6-6").opener == 1


def test_scores_from_before_this_round_make_it_a_later_one():
    hand = "6-6 5-3 3-1 3-0 3-2 4-3 1-0"
    rounds = [{}, {"scores": (0, 0)}, {"scores": (40, 25)}, {"scores": (40, 25), "round": 0}]
    views = [View.from_moves("draw-2p", hand, **each) for each in [*rounds, {"after_tie": True}]]
    assert [(v.round, len(v.legal_actions)) for v in views] == [
        (0, 1),
        (0, 1),
        (1, 7),
        (0, 1),
        (1, 1),
    ]
    scored = [View.from_moves("fives-2p", HAND, "5-5, 5-3", scores=(n, 0)) for n in (10, 15)]
    assert [view.round for view in scored] == [0, 1]


def test_under_a_free_first_opening_seat_0_leads_any_tile_and_later_rounds_follow_opening():
    rules = Rules(first_opening="any")
    game = Game(rules, seed=next(seed for seed in range(9) if Game(seed=seed).turn == 1))
    assert (game.turn, len(game.legal_actions())) == (0, 7)
    while not game.step(game.legal_actions()[0]):
        pass
    assert len(game.legal_actions()) == 1
    assert View.from_moves(rules, HAND + " 6-6", "3-3", opener=1).legal_actions
    with pytest.raises(IllegalMove, match='first_opening = "any"'):
        Game(seed=0).step(DRAW)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(any_rules, seeds)
def test_a_description_reads_back_and_gives_no_hidden_tile_away(rules, seed):
    for game in list(positions(rules, seed, rounds=1))[::3]:
        view = game.view(game.turn)
        if view.round or not view.legal_actions:
            continue
        rows = dict(row.split(": ", 1) for row in view.describe().splitlines()[3:])
        legal = rows["Your legal moves"].split(", ")
        assert tuple(map(view.read_move, legal)) == view.legal_actions
        moves = rows["Moves of this round"].rstrip(".")
        again = View.from_moves(rules, rows["Your hand"], moves, view.seat, view.opener, round=0)
        assert (again.hand, again.history) == (view.hand, view.history)
        [twin] = view.sample_games(1, seed=0)
        assert twin.view(view.seat).describe() == view.describe()


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        ("6-5", IllegalMove, "5-6 is not in its hand"),
        ("4-4", IllegalMove, "fits no end"),
        ("6-1 on 3", IllegalMove, "Did you mean 1-6 on 6"),
        ("pass", IllegalMove, "a tile can be played"),
        ("6-1 or 3-0", MalformedAction, "No clear choice"),
        ("6-1, 3-0", MalformedAction, "No clear choice"),
        ("", MalformedAction, "No clear choice"),
        (None, MalformedAction, "in None"),
    ],
)
def test_read_move_says_why_a_move_will_not_do(text, kind, words):
    view = View.from_moves("classic-duel", HAND, "6-6, 6-3")
    assert action_name(view.read_move("I play 3-0 on the 3.")) == "0-3 left"
    with pytest.raises(kind, match=words):
        view.read_move(text)


@pytest.mark.parametrize("moves", [[(5, 5), "paso"], [[5, 5], 0], "5-5, Ana pasa", "5-5 pasó"])
def test_moves_may_be_pairs_and_a_pass_may_be_spanish(moves):
    assert View.from_moves("block-2p", HAND, moves) == View.from_moves("block-2p", HAND, "5-5 pass")


def test_an_impossible_position_carries_its_move_seat_and_cause():
    with pytest.raises(PositionError) as raised:
        View.from_moves("block-2p", "0-0 0-1 0-2 0-3 1-1 1-2 5-6", "6-6 pass", seat=1)
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (error.move, error.seat, error.cause) == (2, 1, "had-to-play")
        assert error.tiles == [(5, 6)]
        assert str(error) == f"Move 2 (pass): {error.reason}"
