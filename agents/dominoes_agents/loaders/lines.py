"""Writing and reading the JSON lines of the protocol in docs/programs.md."""

import json
from collections.abc import Iterator
from functools import partial
from struct import iter_unpack
from typing import Any

from dominoes_agents.bots.named_rules import sent_rules
from dominoes_agents.loaders.outside import as_row
from dominoes_env import PRESETS, IllegalMove, InputError, MalformedAction, View, Views, action_name
from dominoes_env.actions import MAX_ACTIONS, as_action
from dominoes_env.checks.errors import brief
from dominoes_env.checks.files import json_number
from dominoes_env.engine.state import SIGHT
from dominoes_env.engine.tiles import MAX_NUMBERS
from dominoes_env.jit.dtypes import Array
from dominoes_env.positions.view import refusal, same_choice
from dominoes_env.views import all_sights

MAX_LINE_BYTES = 1 << 16
_REQUIRED = ("id", "rules", "hand")
_OPTIONAL = ("moves", "seat", "opener", "scores", "round", "leader", "after_tie")

# A question is put together from these, which is quicker than `json.dumps`.
_MOVE = [f'"{action_name(action)}"' for action in range(MAX_ACTIONS)]
_FIRST_MOVE = [text.replace(" left", "") for text in _MOVE]
_LEGAL = [f'{{"action":{action},"move":{text}}}' for action, text in enumerate(_MOVE)]
_PAIR = {(a, b): f"[{a},{b}]" for a in range(MAX_NUMBERS) for b in range(MAX_NUMBERS)}


def questions(views: Views, first_id: int) -> Iterator[str]:
    """Yield a question for each view, with ids that count up."""
    rules, sights = views.rules, all_sights(views)
    tables = sights["table"]
    named = json.dumps(rules.name if rules.name in PRESETS else rules.to_dict())
    after_tie = tables["best_opens"] & (tables["round"] > 0) & (rules.opening != "highest-double")
    columns = (tables[name].tolist() for name in ("opener", "round", "leader"))
    records = (record for (record,) in iter_unpack(f"{SIGHT.itemsize}s", sights.tobytes()))
    rows = zip(map(partial(View, rules), records), after_tie.tolist(), *columns, strict=True)
    for number, (view, tied, opener, round_, leader) in enumerate(rows, first_id):
        history, ends = view.history, view.ends
        moves = [_MOVE[action] for _, action in history]
        if history:
            moves[0] = _FIRST_MOVE[history[0][1]]
        arms = f',"arms":[{",".join(map(_tiles, view.arms))}]' if rules.spinner else ""
        yield (
            f'{{"id":{number},"rules":{named},"seat":{view.seat},"hand":{_tiles(view.hand)},'
            f'"moves":[{",".join(moves)}],"opener":{opener},"scores":{list(view.scores)},'
            f'"round":{round_},"leader":{leader},"after_tie":{"true" if tied else "false"},'
            f'"line":{_tiles(view.line)}{arms},"ends":{list(ends) if ends else "null"},'
            f'"hand_sizes":{list(view.hand_sizes)},"boneyard_size":{view.boneyard_size},'
            f'"legal":[{",".join([_LEGAL[action] for action in view.legal_actions])}]}}\n'
        )


def _tiles(tiles: tuple[tuple[int, int], ...]) -> str:
    return f"[{','.join([_PAIR[tile] for tile in tiles])}]"


# Languages differ in how they write what is absent.
_DECODER = json.JSONDecoder(
    parse_float=json_number,
    object_pairs_hook=lambda pairs: {
        key: value for key, value in pairs if value not in (None, "", [], {}) or key == "id"
    },
)


def read_line(line: bytes) -> dict[str, Any]:
    """Return a line's JSON object without its empty values, or raise an `InputError`."""
    if len(line) > MAX_LINE_BYTES:
        raise InputError(f"The line is longer than the limit of {MAX_LINE_BYTES:,} bytes.")
    try:
        found = _DECODER.decode(line.decode().lstrip("\ufeff"))
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        text = brief(line.decode(errors="replace").strip())
        raise InputError(f"Each line must be one JSON object in UTF-8, not {text}.")
    return found


def view_of(question: dict[str, Any]) -> View:
    """Return the position that a question asks about."""
    if missing := [key for key in _REQUIRED if question.get(key) is None]:
        raise InputError(
            f"A question needs {', '.join(_REQUIRED)}, and this one lacks {', '.join(missing)}."
        )
    for key in ("hand", "moves", "scores"):
        if isinstance(question.get(key), dict):
            raise InputError(f"{key} must be a list, not {brief(question[key])}.")
    given = {key: question[key] for key in _OPTIONAL if key in question}
    rules = sent_rules(question["rules"])
    return View.from_moves(rules, question["hand"], **given)


def move_in(answer: dict[str, Any], view: View) -> int:
    """Return the legal action that an answer gives, or raise `IllegalMove`."""
    action, move, said = map(answer.get, ("action", "move", "error"))
    if action == 0 and (move or said):  # a field left unset, since no question allows a pass
        action = None
    if action is None and move is None:
        raise MalformedAction(
            f"It answered with the error {str(said)[:500]!r}."
            if said
            else f"An answer needs action or move, and it gave {brief(answer)}."
        )
    if action is None:
        return view.read_move(str(move))
    action = as_action(action, view.rules.num_actions)
    if action not in view.legal_actions:
        raise refusal(view, action)
    if move not in (None, action_name(action)):
        meant = view.read_move(str(move))
        if same_choice(view, meant) != same_choice(view, action):
            raise IllegalMove(f"Action {action} is {action_name(action)}, not {brief(move)}.")
    return action


def policy_in(answer: dict[str, Any], view: View) -> Array:
    """Return an answer's unchecked probabilities by action id, or else 1 for its move."""
    if (given := answer.get("probabilities")) is None:
        given = {move_in(answer, view): 1}
    try:
        pairs = given.items() if isinstance(given, dict) else enumerate(given)
        return as_row({str(key).removesuffix(".0"): each or 0 for key, each in pairs}, view)
    except (TypeError, ValueError, OverflowError):
        raise MalformedAction(
            f'probabilities go by action id, as in {{"14": 0.75, "20": 0.25}}, not {brief(given)}.'
        ) from None
