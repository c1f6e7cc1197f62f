"""Reading the pickles that SB3 saves as plain data, without calling anything that they name.

`pickle.Unpickler` would not do, even with its classes restricted: a few hundred bytes can make it
fill the memory, or hash nested tuples for years.
"""

import pickletools
import re
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from dominoes_env import InputError
from dominoes_env.checks.errors import brief
from dominoes_env.jit.dtypes import Array

MAX_OPCODES = 500_000  # A VecNormalize takes five for each of its environments.

_CLASSES = {
    "stable_baselines3": {"VecNormalize", "RunningMeanStd"},
    "gymnasium": {"Box", "Discrete"},
    "numpy": {
        *("ndarray", "dtype", "scalar", "_reconstruct", "_frombuffer"),
        # A space that has been seeded holds a random generator.
        *("__generator_ctor", "__bit_generator_ctor", "PCG64"),
        *("SeedSequence", "__pyx_unpickle_SeedSequence"),
    },
}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_LITERAL = re.compile(r"(SHORT_)?BIN(INT.?|FLOAT|UNICODE|BYTES)|BYTEARRAY8|LONG1")


@dataclass(eq=False, repr=False)
class Unbuilt:
    """What a pickle gives for making an object, which is never made."""

    arguments: Any
    state: Any = ()


def unpickled(data: bytes) -> Any:
    """Return a pickle's contents, with an `Unbuilt` for each object and a list for each tuple.

    A class that `VecNormalize` does not hold is an `InputError`. A damaged pickle raises a
    `ValueError` or a `LookupError`.
    """
    stack: list[Any] = []
    memo: list[Any] = []
    marks: list[int] = []
    for opcode, argument, _ in islice(pickletools.genops(data), MAX_OPCODES):
        needs = [each.name for each in opcode.stack_before]
        start = marks.pop() - needs.index("mark") if "mark" in needs else len(stack) - len(needs)
        taken, stack[start:] = stack[start:], []
        match opcode.name, taken:
            case "STOP", [whole]:
                return whole
            case "PROTO" | "FRAME", []:
                pass
            case "MARK", []:
                marks.append(len(stack))
            case "MEMOIZE", [top]:
                memo.append(top)
                stack.append(top)
            case "BINGET" | "LONG_BINGET", [] if isinstance(argument, int):
                stack.append(memo[argument])
            case "STACK_GLOBAL", [str(module), str(name)]:
                if name not in _CLASSES.get(module[:80].partition(".")[0], ()):
                    raise InputError(f"its pickle may not hold {brief(f'{module}.{name}')}.")
                stack.append(name)
            case "REDUCE" | "NEWOBJ", [_, arguments]:
                stack.append(Unbuilt(arguments))
            case "BUILD", [Unbuilt() as made, state]:
                made.state = state
                stack.append(made)
            case "EMPTY_DICT", []:
                stack.append({})
            case "SETITEM" | "SETITEMS", [dict(entries), *items] if all(
                isinstance(key, str) and len(key) < 80 for key in items[::2]
            ):
                entries.update(zip(items[::2], items[1::2], strict=True))
                stack.append(entries)
            case "APPEND" | "APPENDS", [list(listed), *items]:
                listed.extend(items)
                stack.append(listed)
            case name, items if "TUPLE" in name or name == "EMPTY_LIST":
                stack.append(items)
            case name, [] if name in _CONSTANTS or _LITERAL.fullmatch(name):
                stack.append(_CONSTANTS.get(name, argument))
            case _:
                raise ValueError(f"it has {opcode.name} where SB3 writes none")
    raise ValueError(f"it has more opcodes than the limit of {MAX_OPCODES:,}")


def floats(value: Any) -> Array:
    """Return a number, or the entries of an `Unbuilt` array of floats, as a flat array."""
    match value:
        case int() | float():
            return np.array([value], float)
        case (  # These are a scalar, and an array as protocols 4 and 5 write it.
            Unbuilt([Unbuilt() as dtype, bytes(data)])
            | Unbuilt(_, [_, _, dtype, _, bytes(data)])
            | Unbuilt([bytes(data) | bytearray(data), dtype, _, _])
        ):
            match dtype:
                case Unbuilt(["f4" | "f8" as kind, *_], [_, "<" | ">" as order, *_]):
                    return np.frombuffer(data, order + kind)
    raise ValueError("it holds something else in place of floats")
