"""All that is public is used by one of the `*_program.py` files, which are read and not run.

| what | counts as used |
|---|---|
| a name in an `__all__` | imported from a package, and then mentioned |
| an attribute or method | `thing.name`, or a word in `has(thing, "...")`, whatever `thing` is |
| an argument | given by keyword to its own function, or to a method of that name |
| a command's flag | written out in `command("NAME --flag")` or `serving("NAME --flag")` |
| a route | `ask("METHOD", "/api/...")`, with an f-string's fields for its parameters |
"""

import ast
import dataclasses
import inspect
import re
from functools import cache
from importlib import import_module
from pathlib import Path
from unittest.mock import Mock

import pytest
from typer.main import get_command

from dominoes_training.cli import app
from dominoes_training.web.app import create_app

PACKAGES = ("dominoes_env", "dominoes_agents", "dominoes_training", "dominoes_training.arena")
PROGRAMS = sorted(Path(__file__).parent.glob("*_program.py"))
# Members of public classes that the docs do not offer. They serve the project's other modules.
INTERNAL = {
    "Agent": "any_rules attempt batched chances choose compiled in_python kind mixes origin "
    "require_rules samples thread_safe weights",
    "MatchRecord": "turns",
    "MoveScoringPolicy": "describe weights",
    "RoundResult": "reckoning",
    "Views": "of",
}
# Classes that a program is handed, or hands to a library, so it never passes them arguments.
NEVER_CALLED = {"Agent", "Interrupted", "MoveScoringPolicy", "View", "Views"}
# Other names for the same class.
ALIASES = {"DominoesEnv": "env", "GameBatch": "batch"}


def text_of(node):
    """A string or an f-string, with `{}` for each field."""
    if isinstance(node, ast.JoinedStr):
        return "".join(text_of(part) or "{}" for part in node.values)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def uses_in(source):
    nodes, found = list(ast.walk(ast.parse(source))), set()
    mentioned = {node.id for node in nodes if isinstance(node, ast.Name)}
    for node in nodes:
        match node:
            case ast.ImportFrom(module=package, names=names) if package in PACKAGES:
                found |= {f"{package}.{each.name}" for each in names if each.name in mentioned}
            case ast.Attribute(value=ast.Name("arena"), attr=name):
                found.add(f"dominoes_training.arena.{name}")
            case ast.Attribute(attr=name):
                found.add(f".{name}")
            case ast.Call(func=ast.Name("has"), args=[_, names]):
                found |= {f".{name}" for name in text_of(names).split()}
            case ast.Call(func=ast.Name("command" | "serving"), args=[line, *_]):
                words = text_of(line).split() or [""]
                start = "dominoes-rl" if words[0].startswith("-") else f"dominoes-rl {words[0]}"
                found |= {start, *(f"{start} {word}" for word in words if word.startswith("-"))}
            case ast.Call(func=ast.Name("ask"), args=[method, path, *_]):
                found.add(f"{text_of(method)} {text_of(path)}")
            case ast.Call(func=ast.Name(name), keywords=keywords):
                found |= {f"{name}({each.arg}=)" for each in keywords}
            case ast.Call(func=ast.Attribute(attr=name), keywords=keywords):
                found |= {f".{name}({each.arg}=)" for each in keywords}
    return found


@cache
def used():
    return set().union(*(uses_in(path.read_bytes()) for path in PROGRAMS))


def public():
    for package in map(import_module, PACKAGES):
        for name in package.__all__:
            yield package.__name__, name, getattr(package, name)


def members(name, kind):
    """Those that the project adds: an override has the name and arguments of its library."""
    ours = [each for each in kind.__mro__ if each.__module__.startswith("dominoes_")]
    theirs = {member for each in kind.__mro__ if each not in ours for member in vars(each)}
    if issubclass(kind, dict):  # a TypedDict has keys, which count as arguments
        return set()
    found = {member for each in ours for member in [*vars(each), *inspect.get_annotations(each)]}
    return {each for each in found - theirs if each[0] != "_"} - set(INTERNAL.get(name, "").split())


def arguments(thing):
    if inspect.isclass(thing) and issubclass(thing, dict):
        return list(thing.__annotations__)
    given = inspect.signature(thing).parameters.values()
    named = [
        each.name for each in given if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
    ]
    return [each for each in named if each != "self"]


def takes_arguments(name, thing):
    if not inspect.isclass(thing):
        return callable(thing)
    holds_results = dataclasses.is_dataclass(thing) or issubclass(thing, tuple | BaseException)
    return name in ("Deal", "Rules") or not (holds_results or name in NEVER_CALLED)


def names():
    return {f"{package}.{name}": f"{package}.{name}" for package, name, _ in public()}


def attributes():
    classes = [(name, thing) for _, name, thing in public() if inspect.isclass(thing)]
    return {f"{name}.{each}": f".{each}" for name, kind in classes for each in members(name, kind)}


def keywords():
    found = {}
    for _, name, thing in public():
        if takes_arguments(name, thing):
            called = ALIASES.get(name, name)
            found |= {f"{name}({each}=)": f"{called}({each}=)" for each in arguments(thing)}
        for member in members(name, thing) if inspect.isclass(thing) else ():
            if callable(method := getattr(thing, member, None)):
                calls = (f".{member}({each}=)" for each in arguments(method))
                found |= {name + call: call for call in calls}
    return found


def flags():
    root = get_command(app)
    commands = {f"dominoes-rl {name}": each for name, each in root.commands.items()}
    found = [
        f"{start} {flag}"
        for start, command in (commands | {"dominoes-rl": root}).items()
        for parameter in command.params
        for flag in [*parameter.opts, *parameter.secondary_opts]
        if flag.startswith("-")
    ]
    return {each: each for each in [*commands, *found]}


def routes():
    paths = create_app(Mock(), Mock()).openapi()["paths"]
    found = [f"{method.upper()} {path}" for path, methods in paths.items() for method in methods]
    return {route: re.sub(r"{\w+}", "{}", route) for route in found}


@pytest.mark.parametrize(
    ("listing", "example"),
    [
        (names, "dominoes_training.advise"),
        (attributes, "GameBatch.hidden"),
        (keywords, "View.from_moves(after_tie=)"),
        (flags, "dominoes-rl compare --greedy"),
        (routes, "POST /api/analysis/advice"),
    ],
)
def test_a_program_uses_all_that_is_public(listing, example):
    promised = listing()
    assert example in promised
    unused = sorted(what for what, use in promised.items() if use not in used())
    assert not unused, f"Use these in current_program.py: {', '.join(unused)}"


def test_a_use_counts_only_for_its_own_command_function_or_method():
    found = uses_in(
        "from dominoes_env import Game, env\n"
        "command(f'review {file} --seed 1'); Game(seed=1); ask('GET', f'/api/matches/{match}')"
    )
    assert found == {
        "dominoes_env.Game",
        "Game(seed=)",
        "dominoes-rl review",
        "dominoes-rl review --seed",
        "GET /api/matches/{}",
    }


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_a_program_imports_nothing_internal(path):
    imported = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            imported |= {each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported |= {f"{node.module}.{each.name}" for each in node.names}
    allowed = {*PACKAGES, *names(), "dominoes_env.openspiel", "dominoes_training.cli.main"}
    assert {each for each in imported if each.startswith(("dominoes_", "tests"))} <= allowed
