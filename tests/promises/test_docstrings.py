"""`help()` is enough: each public docstring names the arguments, and the result or its fields."""

import dataclasses
import inspect
import re
import typing
from importlib import import_module

PACKAGES = ("dominoes_env", "dominoes_agents", "dominoes_training", "dominoes_training.arena")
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


def own_text(thing):
    """Its docstring, less one that it inherits or that Python made up from its fields."""
    text = thing.__doc__ or ""
    return "" if inspect.isclass(thing) and text.startswith(f"{thing.__name__}(") else text


def holds_fields(kind):
    return dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")


def added_fields(kind):
    """Of a class that holds results. Those that it inherits are for its base class to explain."""
    if not holds_fields(kind):
        return []
    internal = INTERNAL.get(kind.__name__, "").split()
    return [
        each for each in inspect.get_annotations(kind) if each[0] != "_" and each not in internal
    ]


def records_in(annotation):
    """The project's dataclasses and named tuples in a type such as `tuple[Rating, ...]`."""
    for each in typing.get_args(annotation):
        yield from records_in(each)
    if holds_fields(annotation) and annotation.__module__.startswith("dominoes_"):
        yield annotation


def results(thing):
    return records_in(inspect.get_annotations(thing).get("return"))


def words_for(function):
    return [*arguments(function), *(kind.__name__ for kind in results(function))]


def parts(name, thing):
    """A function, or a class and its methods: each with the words that its docstring must have."""
    if not inspect.isclass(thing):
        yield name, thing, words_for(thing)
        return
    yield name, thing, arguments(thing) if takes_arguments(name, thing) else added_fields(thing)
    for member in sorted(members(name, thing)):
        found = getattr(thing, member, None)
        if inspect.isroutine(found) or isinstance(found, property):
            yield f"{name}.{member}", found, words_for(found) if callable(found) else []


def gaps(name, thing):
    for title, part, needed in parts(name, thing):
        words = re.findall(r"\w+", own_text(part))
        if not words:
            yield f"{title} has no docstring"
        elif missing := [each for each in needed if each not in words]:
            yield f"{title} leaves out {', '.join(missing)}"


def offered():
    """The public classes and functions, the records that those return, and the records in those."""
    found, waiting = {}, [(name, thing) for _, name, thing in public() if callable(thing)]
    while waiting:
        name, thing = waiting.pop()
        if name not in found:
            found[name], types = thing, inspect.get_annotations(thing)
            held = added_fields(thing) if inspect.isclass(thing) else ["return"]
            waiting += [(each.__name__, each) for key in held for each in records_in(types[key])]
    return found


def test_every_public_docstring_names_its_arguments_and_its_result():
    things = offered()
    assert {"Game", "load", "train", "Run", "Options", "JudgedMove"} <= things.keys()
    found = [gap for name, thing in things.items() for gap in gaps(name, thing)]
    assert not found, "\n".join(found)


def test_each_kind_of_gap_is_found():
    @dataclasses.dataclass
    class Bare:
        size: int

        def grow(self, by, limit):
            """Add `by` to it."""

    @dataclasses.dataclass
    class Partial:
        """Has a `size`."""

        size: int
        weight: int

    def weigh(size) -> list[Partial]:
        """Of that `size`."""

    Bare.__module__ = Partial.__module__ = "dominoes_env"
    assert list(gaps("weigh", weigh)) == ["weigh leaves out Partial"]
    assert list(gaps("Bare", Bare)) == ["Bare has no docstring", "Bare.grow leaves out limit"]
    assert list(gaps("Partial", Partial)) == ["Partial leaves out weight"]
