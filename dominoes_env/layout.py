"""Say where each part of the observation vector lies, and write observations."""

from itertools import accumulate

import numpy as np
from gymnasium import spaces

from dominoes_env.engine import observation
from dominoes_env.engine.entry import mark_sights, observe_sights
from dominoes_env.jit.dtypes import Array
from dominoes_env.rules import DEFAULT_RULES, Rules, RulesSpec, has_shape

RULES_ON_SPACE = "dominoes_rules"


def _version(rules: Rules) -> int:
    return observation.WITH_SHAPE if has_shape(rules) else observation.VERSION


def layout_id(rules: Rules) -> str:
    """Return a string that is equal for rules whose observations mean the same."""
    return f"v{_version(rules)}-{rules.players}p-double{rules.max_pip}{'-spinner' * rules.spinner}"


class Layout:
    """A layout describes the observation vector under `rules`, which has `size` entries.

    `vector[layout.slices["hand"]]` is one named part. Two layouts mean the same, entry for entry,
    exactly when their `id` is equal; an equal `size` is not enough.

    docs/environments.md lists the parts of version 1. In detail, `may_hold` is zeroed by a pass or
    a draw on the number, raised by each drawn tile kept, and lowered by each played. A drawn tile
    counts in `lacks` and `may_hold` only once the seat's next action shows whether it fitted.
    Playing a tile that was just drawn counts in neither `covered` nor `declined`.

    Under Fives or with a spinner the `version` is 2, the `id` is such as "v2-2p-double6-spinner",
    and these parts follow the others. N is `max_pip + 1`.

        arms (2N): The numbers open up and then down, one-hot. They are zeros until the arms open.
        halves (4): What counts at each end: nothing (0), one half (0.5) or a double (1).
        at_spinner (2): Whether a long side of the spinner is uncovered on the left, and on the
            right.
        spinner_to_come (1): Whether the next double will be the spinner.
        count (1): The count of the ends, divided by 8N.
        count_mod_5 (5): The remainder of that count, one-hot.

    Unknown `rules` are an `InputError`.
    """

    def __init__(self, rules: RulesSpec = DEFAULT_RULES) -> None:
        rules = Rules.resolve(rules)
        widths = observation.sections(
            rules.players, rules.max_pip + 1, len(rules.tiles), has_shape(rules)
        )
        self.version = _version(rules)
        self.slices = {
            name: slice(stop - width, stop)
            for (name, width), stop in zip(widths.items(), accumulate(widths.values()), strict=True)
        }
        self.size = sum(widths.values())
        self.id = layout_id(rules)
        self._rules = rules

    def space(self) -> spaces.Box:
        """Return the vector's space. It carries the rules, for a policy that gets only that."""
        space = spaces.Box(0.0, 1.0, (self.size,), np.float32)
        setattr(space, RULES_ON_SPACE, self._rules.to_dict())
        return space

    def __repr__(self) -> str:
        return f"<Layout {self.id}, {self.size} entries>"


def observe(sights: Array, layout: Layout) -> tuple[Array, Array]:
    """Return the observations and action masks for an array of `Sight` records."""
    vectors = np.empty((len(sights), layout.size), np.float32)
    masks = np.zeros((len(sights), layout._rules.num_actions), np.int8)
    observe_sights(sights, vectors, masks)
    return vectors, masks


def legal_masks(sights: Array, rules: Rules) -> Array:
    masks = np.zeros((len(sights), rules.num_actions), np.int8)
    mark_sights(sights, masks)
    return masks


def space_rules(space: object) -> Rules | None:
    """Return the rules stored on a space by `Layout.space`, or None for any other space."""
    stored = getattr(space, RULES_ON_SPACE, None)
    return None if stored is None else Rules.from_dict(stored)
