"""Importing the module of `module:attribute`, so that every process plays the same code."""

import importlib
import sys
import threading
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

from dominoes_agents.bots.agent import Agent, digest_of
from dominoes_env import InputError

Code = dict[str, str | None]  # the hash of each module's file, by the module's name
_imported_for_others: set[str] = set()
_one_import = threading.Lock()


def import_player(spec: str) -> Any:
    """Return what `module:attribute` names. Refuse a module that was edited after its import."""
    name, attribute = spec.split(":")
    # An installed command, unlike `python`, does not look in the working folder.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        player = reduce(getattr, attribute.split("."), module := importlib.import_module(name))
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"Agent {spec!r} cannot be imported: {cause}") from error
    if (file := _file_of(module)) and _loaded_hash(module) != digest_of([Path(file)]):
        raise InputError(
            f"Agent {spec!r} would play old code, as {file} was edited after it was imported. "
            "Start again, or call importlib.reload on that module."
        )
    return player


def _file_of(module: object) -> str | None:
    spec = getattr(module, "__spec__", None)
    return spec.origin if spec and spec.has_location else None


def _loaded_hash(module: Any) -> str | None:
    """Return the hash that a module's file had when this was first asked after its import."""
    notes = vars(module.__spec__)  # `importlib.reload` replaces the spec, and so clears the note
    if "dominoes_sha256" not in notes:
        notes["dominoes_sha256"] = digest_of([Path(module.__spec__.origin)])
    return notes["dominoes_sha256"]  # type: ignore[no-any-return]


def loaded_code() -> Code:
    """Return the hashes of the imported modules that are neither Python's own nor installed."""
    return {
        name: _loaded_hash(module)
        for name, module in sys.modules.copy().items()
        if (file := _file_of(module)) and "site-packages" not in file
        if not name.startswith("__") and name.partition(".")[0] not in sys.stdlib_module_names
    }


def require_same_code(name: str, sent: Code) -> None:
    """Refuse to play the agent `name` with other code than the process that sent it had."""
    for module, digest in loaded_code().items():
        if sent.get(module, digest) != digest:
            raise InputError(
                f"A worker cannot play agent {name!r}, as it has another version of the module "
                f"{module}. Give it the same file, and restart whatever imported the old one."
            )


def receive(spec: str, load: Callable[[], Agent], code: Code) -> Agent:
    """Load an agent that was sent by name, and check that it has the code that its sender has.

    A module that was imported for an earlier sender runs again, as it may read new weights.
    """
    module = spec.partition(":")[0]
    with _one_import:
        if module not in sys.modules:
            _imported_for_others.add(module)
        elif module in _imported_for_others:
            del sys.modules[module]
        agent = load()
    require_same_code(spec, code)
    return agent
