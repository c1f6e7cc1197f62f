"""The errors and warnings that a user's input can cause."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.util import find_spec


class InputError(ValueError):
    """A mistake in what was passed in. The message names the cause."""


class IllegalMove(InputError):
    """An action that cannot be taken now. The game is unchanged."""


class MalformedAction(IllegalMove):
    """Not an action id at all: the wrong type, or out of range."""


class RulesWarning(UserWarning):
    """An agent is playing under rules that it was not trained for."""


class IllegalActionWarning(UserWarning):
    """A Gymnasium episode was forfeited by a masked-out action."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name outside `valid`, with the nearest one if any is near."""
    names = list(valid)
    near = get_close_matches(str(name)[:100].lower(), names, n=1)
    hint = f"Did you mean {near[0]!r}? " if near else ""
    return InputError(f"Unknown {kind} {brief(name)}. {hint}Choose from: {', '.join(names)}.")


def brief(value: object) -> str:
    """A value as an error message shows it: quoted, escaped and short."""
    if isinstance(value, int) and value.bit_length() > 256:
        return "a huge number"
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Put a file's name, or another place, before the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        kind = IllegalMove if isinstance(error, IllegalMove) else InputError
        raise kind(f"{place}: {error}") from None


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Say what to install if any of the top-level `modules` is missing."""
    for module in modules:
        if find_spec(module) is None:
            raise InputError(
                f"{purpose} needs the '{extra}' extra ({module} is not installed). "
                f"Install dominoes-env[{extra}]; in a checkout: pip install '.[{extra}]'"
            )
