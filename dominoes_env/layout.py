"""Say what each entry of an observation and each action means, and write observations."""

from functools import cache
from itertools import accumulate

import numpy as np
from gymnasium import spaces

from dominoes_env.checks.values import pick
from dominoes_env.engine import moves, observation
from dominoes_env.engine.entry import mark_sights, observe_sights
from dominoes_env.engine.state import TABLE
from dominoes_env.engine.table import NO_ACTION
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.kernel import address_of
from dominoes_env.rules import DEFAULT_RULES, Rules, RulesSpec, has_shape

ENCODINGS = ("plain", "moves")
RULES_ON_SPACE = "dominoes_rules"
ENCODING_ON_SPACE = "dominoes_encoding"  # a space without it is plain


def as_encoding(name: object) -> str:
    """Return the entry of `ENCODINGS` that `name` spells, or raise an `InputError`."""
    return name if type(name) is str and name in ENCODINGS else pick("encoding", name, ENCODINGS)


def _version(rules: Rules) -> int:
    return observation.WITH_SHAPE if has_shape(rules) else observation.VERSION


def layout_id(rules: Rules) -> str:
    """Return a string that is equal for rules whose layouts are, in either encoding."""
    return f"v{_version(rules)}-{rules.players}p-double{rules.max_pip}{'-spinner' * rules.spinner}"


def _most_moves(rules: Rules) -> int:
    """Return a bound on a turn's distinct moves that holds for all rules with this `layout_id`.

    An end's number is on `max_pip` tiles besides the one that lies there, and a free opening can be
    any tile of the largest hand that can be dealt.
    """
    return max((4 if rules.spinner else 2) * rules.max_pip, len(rules.tiles) // rules.players)


@cache
def _parts(
    encoding: str, players: int, max_pip: int, with_shape: bool
) -> tuple[dict[str, slice], tuple[str, ...]]:
    """Return where each part of the vector lies, and the name of every entry."""
    if encoding == "moves":
        parts = moves.sections(players, with_shape)
    else:
        parts = observation.sections(players, max_pip + 1, with_shape)
    stops = dict(zip(parts, accumulate(map(len, parts.values())), strict=True))
    slices = {part: slice(stop - len(parts[part]), stop) for part, stop in stops.items()}
    return slices, tuple(f"{part}.{label}".rstrip(".") for part in parts for label in parts[part])


class Layout:
    """A layout describes the observation vector and the actions under `rules`, in an `encoding`.

    Two layouts mean the same, entry for entry, exactly when their `id` is equal; an equal `size` is
    not enough. Unknown `rules` or an unknown `encoding` are an `InputError`.

    docs/environments.md lists the parts. In "moves", plays are listed by the points that they
    score, then doubles first, then by their pips, then by how many tiles of the hand fit after
    them, each highest first, and last by plain id. For a pass or a draw, off turn, and once play
    is over, the vector has only the features that all plays would share, such as the hands' sizes.

    In "plain", `ends` is zeros before the first tile, and `scores` stops at 1. `may_hold` is zeroed
    by a pass or a draw on the number, raised by each drawn tile kept, and lowered by each played. A
    drawn tile counts in `lacks` and `may_hold` only once the seat's next action shows whether it
    fitted. Playing a tile that was just drawn counts in neither `covered` nor `declined`.

    Under Fives or with a spinner, these parts follow the other plain ones. N is `max_pip + 1`.

        arms (2N): The numbers open up and then down, one-hot. They are zeros until the arms open.
        halves (4): What counts at each end: nothing (0), one half (0.5) or a double (1).
        at_spinner (2): Whether a long side of the spinner is uncovered on the left, and on the
            right.
        spinner_to_come (1): Whether the next double will be the spinner.
        count (1): The count of the ends, divided by 8N.
        count_mod_5 (5): The remainder of that count, one-hot.

    Attributes:
        rules: The `Rules`.
        encoding: "plain" or "moves".
        id: A string such as "v2-2p-double6-spinner" or "moves-v1-2p-double6".
        version: 2 under Fives or with a spinner, and otherwise 1.
        size: The length of the vector.
        num_actions: The number of actions, which is the length of a mask.
        slices: Where each part lies, as in `vector[layout.slices["hand"]]`.
        names: A name for each entry, such as "hand.3-5". `seat+1` plays after the observer.
    """

    def __init__(self, rules: "RulesSpec" = DEFAULT_RULES, encoding: str = "plain") -> None:
        self.rules = rules = Rules.resolve(rules)
        self.encoding, self.version = as_encoding(encoding), _version(rules)
        self.id, self.num_actions = layout_id(rules), rules.num_actions
        if self.encoding == "moves":
            self.id, self.num_actions = f"moves-{self.id}", _most_moves(rules)
        parts, self.names = _parts(self.encoding, rules.players, rules.max_pip, has_shape(rules))
        self.slices, self.size = dict(parts), len(self.names)

    def space(self) -> spaces.Box:
        """Return the vector's space. It carries the rules and the encoding into a stored model."""
        low, high = (-moves.LIMIT, moves.LIMIT) if self.encoding == "moves" else (0.0, 1.0)
        space = spaces.Box(low, high, (self.size,), np.float32)
        setattr(space, RULES_ON_SPACE, self.rules.to_dict())
        setattr(space, ENCODING_ON_SPACE, self.encoding)
        return space

    def __repr__(self) -> str:
        return f"<Layout {self.id}, {self.size} entries>"


@cache
def encoder(encoding: str) -> int:
    """Return the `encoder` for `write_observation`, which is compiled now if need be."""
    if encoding == "plain":
        return observation.PLAIN
    arrays = (np.zeros(1, kind) for kind in (np.float32, np.int8, np.int64))
    return address_of(moves.encode_moves, np.zeros(1, TABLE)[0], 0, 0, *arrays)


def observe(sights: Array, layout: Layout) -> tuple[Array, Array]:
    """Return the observations and action masks for an array of `Sight` records."""
    vectors = np.empty((len(sights), layout.size), np.float32)
    masks = np.zeros((len(sights), layout.num_actions), np.int8)
    listed = np.empty(layout.num_actions, np.int64)
    observe_sights(sights, encoder(layout.encoding), listed, vectors, masks)
    return vectors, masks


def listed_actions(sights: Array, rules: Rules) -> Array:
    """Return a row for each sight, with the plain id of each listed move and then `NO_ACTION`."""
    listed = np.full((len(sights), _most_moves(rules)), NO_ACTION, np.int64)
    moves.list_sights(sights, listed)
    return listed


def legal_masks(sights: Array, rules: Rules, encoding: str = "plain") -> Array:
    if as_encoding(encoding) == "moves":
        return np.asarray(listed_actions(sights, rules) != NO_ACTION, np.int8)
    masks = np.zeros((len(sights), rules.num_actions), np.int8)
    mark_sights(sights, masks)
    return masks


def space_layout(space: object) -> Layout | None:
    """Return the layout that made a space, or None for any other space."""
    rules = getattr(space, RULES_ON_SPACE, None)
    encoding = getattr(space, ENCODING_ON_SPACE, "plain")
    return None if rules is None else Layout(Rules.from_dict(rules), encoding)
