"""A set of rules in words, for the start screen."""

from collections.abc import Iterator

from dominoes_env import Rules

_OPENINGS = {
    "highest-double": "The highest double opens every round.",
    "winner": "A round's winner opens the next.",
    "rotate": "The seats take turns to open.",
}


def about(rules: Rules) -> str:
    """The rules in a few sentences."""
    return " ".join(_sentences(rules))


def _tiles(number: int) -> str:
    return f"{number} tile{'' if number == 1 else 's'}"


def _sentences(rules: Rules) -> Iterator[str]:
    source = "" if rules.max_pip == 6 else f", from the double-{rules.max_pip} set"
    yield f"{_tiles(rules.hand_size)} each{source}."
    if rules.teams:
        yield "Two against two, and partners share one score."
    if rules.scoring == "fives":
        yield "A play scores when the ends add up to a multiple of five."
    if rules.spinner:
        yield "The first double opens four ways."
    if not rules.draw:
        yield "No drawing: when nothing fits, pass."
    elif rules.draw_limit:
        yield f"When nothing fits, draw at most {_tiles(rules.draw_limit)}."
    else:
        yield "When nothing fits, draw until something does."
    if rules.draw and rules.reserve:
        yield f"The boneyard keeps its last {_tiles(rules.reserve)}."
    yield _OPENINGS[rules.opening]
    if rules.teams and rules.blocked_by == "hand":
        yield "The lightest single hand wins a blocked round."
    if rules.all_pips:
        yield "The winners score their own pips too."
    if rules.capicua:
        yield f"Going out with a tile that shows both open numbers earns {rules.capicua} more."
