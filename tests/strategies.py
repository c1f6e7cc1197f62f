"""Hypothesis strategies for rules and deals."""

from dataclasses import replace

from hypothesis import strategies as st

from dominoes_env import Deal, Rules


@st.composite
def _plain_rules(draw):
    # Tiny sets make ties, blocked rounds and deals without a double common.
    max_pip = draw(st.sampled_from([2, 2, 2, 3, 3, 3, 3, 4, 4, 5, 6, 7, 8, 9]))
    players, teams = draw(st.sampled_from([(2, False), (3, False), (4, False), (4, True)]))
    largest_hand = (max_pip + 1) * (max_pip + 2) // 2 // players
    return Rules(
        players=players,
        hand_size=draw(st.sampled_from(range(1, largest_hand + 1))),
        draw=draw(st.booleans()),
        first_opening=draw(st.sampled_from(["best-tile", "best-tile", "any"])),
        opening=draw(st.sampled_from(["highest-double", "winner", "rotate"])),
        blocked_score=draw(st.sampled_from(["difference", "rivals"])),
        blocked_tie=draw(st.sampled_from(["fewer-tiles", "no-score"])),
        teams=teams,
        target_score=draw(st.integers(1, 30) | st.integers(1, 200) | st.integers(1, 10_000)),
        max_pip=max_pip,
    )


@st.composite
def _varied_rules(draw):
    plain = draw(_plain_rules())
    boneyard = len(plain.tiles) - plain.players * plain.hand_size
    spinner, all_pips = draw(st.booleans()), draw(st.sampled_from([False, False, True]))
    return replace(
        plain,
        scoring=draw(st.sampled_from(["fives", "rounds"])),
        spinner=spinner,
        draw_limit=draw(st.sampled_from([0, 0, 1, 1, 2, 3, 55])),
        reserve=draw(st.sampled_from([0, 0, 0, 1, 2, boneyard // 2, boneyard, 55])),
        blocked_by=draw(st.sampled_from(["side", "hand"])),
        blocked_score="rivals" if all_pips else plain.blocked_score,
        all_pips=all_pips,
        capicua=0 if spinner else draw(st.sampled_from([0, 1, 7, 25, 10_000])),
    )


# Rules that leave Fives, the spinner and the house rules off, and rules that mix them in.
plain_rules, varied_rules = _plain_rules(), _varied_rules()
# Any consistent rules. Some can never score, and others only slowly: bound the rounds played.
any_rules = plain_rules | varied_rules


def deal_from(rules, tiles):
    """The deal that gives out `tiles` in order, a whole hand at a time."""
    size = rules.hand_size
    hands = [tiles[seat * size : (seat + 1) * size] for seat in range(rules.players)]
    return Deal(hands=hands, boneyard=tiles[rules.players * size :])


def deals(rules):
    """Any deal under `rules`."""
    return st.permutations(rules.tiles).map(lambda tiles: deal_from(rules, tiles))


seeds = st.integers(0, 2**64 - 1)


@st.composite
def damaged(draw, data, within=None):
    """`data` with a few stretches replaced, near the start if `within` says so."""
    scraps = st.binary(max_size=3) | st.sampled_from(
        [b"0", b"9", b"-", b'"', b"[", b"]", b"{", b"=", b".", b"\n", b"e99", b"true", b"nan"]
    )
    for _ in range(draw(st.integers(1, 3))):
        at, scrap = draw(st.integers(0, within or len(data))), draw(scraps)
        data = data[:at] + scrap + data[at + draw(st.sampled_from([len(scrap), 0, 5])) :]
    return data
