"""Define the errors and warnings that a user's input can cause."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.util import find_spec


class InputError(ValueError):
    """Something that was passed in is wrong. The message names the cause."""


class IllegalMove(InputError):
    """The action cannot be taken now. The game is unchanged."""


class MalformedAction(IllegalMove):
    """The action is not an action id: it has the wrong type, or is out of range."""


class RulesWarning(UserWarning):
    """An agent is playing under rules that it was not trained for."""


class IllegalActionWarning(UserWarning):
    """A Gymnasium episode was forfeited by a masked-out action."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """Return the error for a name that is not in `valid`, suggesting a similar one."""
    names = list(valid)
    near = get_close_matches(str(name)[:100].lower(), names, n=1)
    hint = f"Did you mean {near[0]!r}? " if near else ""
    return InputError(f"Unknown {kind} {brief(name)}. {hint}Choose from: {', '.join(names)}.")


def brief(value: object) -> str:
    """Format a value for an error message: quoted, escaped and at most 80 characters long."""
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
    """Raise an error that says what to install if a top-level module is missing."""
    for module in modules:
        if find_spec(module) is None:
            raise InputError(
                f"{purpose} needs the '{extra}' extra ({module} is not installed). "
                f"Install dominoes-env[{extra}]; in a checkout: pip install '.[{extra}]'"
            )
