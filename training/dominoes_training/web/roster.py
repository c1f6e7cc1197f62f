"""List the games and agents that the page may choose from.

The page names them by id, and a kept match names an agent by its identity. Neither kind of name is
ever passed to `load`, so neither can make the server read a file, import a module or start a
program. Rules files are read once, before the server starts.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from dominoes_agents import Agent, load
from dominoes_agents.loaders.program import is_program, split_command
from dominoes_agents.loaders.specs import NAMES, absolute_spec, describe
from dominoes_env import PRESETS, Game, InputError, Layout, Rules, RulesWarning
from dominoes_env.checks.errors import naming, unknown
from dominoes_env.checks.values import fold, numbered
from dominoes_training.advice.advice import MIN_BUDGET, advise
from dominoes_training.web.background import AgentLock

MAX_LABEL = 20


@dataclass
class Offer:
    """One set of rules on the start screen."""

    id: str
    title: str  # games with the same title differ in their number of players
    rules: Rules
    requested: bool = False  # whether the command line named it


def offers(specs: Sequence[str] = (), agents: Sequence[str] = ()) -> dict[str, Offer]:
    """Return the games by id: the presets, the rules in `specs`, and those of the `agents`.

    Raises `InputError` for rules or an agent that cannot be read.
    """
    games = {name: Offer(name, _family(name), rules) for name, rules in PRESETS.items()}
    for spec in specs:
        rules = Rules.resolve(spec)
        game_id = rules.name if rules.name in PRESETS else _custom_id(rules)
        if game_id not in games:
            games[game_id] = Offer(game_id, _title(spec, games), rules)
        games[game_id].requested = True
    for agent in agents:
        own = describe(agent).rules
        if own and not _is_preset(own) and (game_id := _custom_id(own)) not in games:
            games[game_id] = Offer(game_id, _title(agent, games), own)
    return games


def _family(preset: str) -> str:
    """Return a preset's name without its number of players, such as "Fives partners"."""
    return re.sub(r"-(duel|\dp)$", "", preset).replace("-", " ").capitalize()


def _custom_id(rules: Rules) -> str:
    """Derive an id from the rules alone, since saved settings and the Daily Match depend on it."""
    fields = json.dumps(rules.to_dict(), sort_keys=True)
    return f"custom-{hashlib.sha256(fields.encode()).hexdigest()[:12]}"


def _title(spec: str, games: dict[str, Offer]) -> str:
    """Return the file's name as a title, with a number added if another game has that title."""
    name = shorten(Path(spec).name.removesuffix(".toml")).strip() or "Custom"
    taken = {game.title.casefold() for game in games.values()}
    return next(title for title in numbered(name) if title.casefold() not in taken)


def _is_preset(rules: Rules) -> bool:
    """Say whether these are a preset's rules, apart from the target score."""
    return any(replace(each, target_score=rules.target_score) == rules for each in PRESETS.values())


def shorten(name: str) -> str:
    """Shorten a name to fit the page. The start is cut, because paths differ at their ends."""
    name = "".join(filter(str.isprintable, name)).removesuffix(".safetensors")
    return name if len(name) <= MAX_LABEL else f"…{name[1 - MAX_LABEL :]}"


@dataclass
class Entry:
    """One agent on offer."""

    id: str
    spec: str
    identity: str  # the spec with absolute paths, by which matches and settings name the agent
    name: str = ""  # as match records give it
    label: str = ""  # as the page shows it
    presets: list[str] = field(default_factory=list)  # the ids of the games that it can play
    untrained: list[str] = field(default_factory=list)  # those that it was not trained on
    requested: bool = False  # whether the command line named it
    shared: AgentLock | None = None  # set for a user's code, whose copies may share state

    def lock(self) -> AgentLock:
        """Return the lock for a copy of this agent. All copies of a user's code share one lock."""
        return self.shared or AgentLock()


class Roster:
    """The built-in agents, those named on the command line, and the games that they can play."""

    def __init__(
        self,
        specs: Sequence[str] = (),
        games: Mapping[str, Offer] | None = None,
        move_seconds: float | None = None,
    ) -> None:
        self.games, self._move_seconds = games or offers(), move_seconds
        load("casual", move_seconds=move_seconds)  # refuse a bad limit before any agent is blamed
        self.entries = {name: _new_entry(name, name, self.games) for name in NAMES}
        guests = [spec for spec in dict.fromkeys(specs) if fold(spec) not in NAMES]
        for number, spec in enumerate(guests, start=1):
            entry = _new_entry(f"guest-{number}", spec, self.games)
            if any(entry.label == other.label for other in self.entries.values()):
                entry.label += f" ({number})"
            entry.requested = True
            self.entries[entry.id] = entry

    def entry(self, agent_id: str) -> Entry:
        """Return the entry with this id. Raise `InputError` if there is none."""
        if agent_id not in self.entries:
            raise unknown("agent", agent_id, self.entries)
        return self.entries[agent_id]

    def identified(self, identity: str) -> Entry | None:
        """Return the entry with this `identity`, or None if it is not on offer."""
        identity = _plain_command(identity) if is_program(identity) else identity
        return next((each for each in self.entries.values() if each.identity == identity), None)

    def named(self, name: str, label: str) -> Entry | None:
        """Return the entry with this `name`, if any. If several have it, `label` decides."""
        namesakes = [entry for entry in self.entries.values() if entry.name == name]
        return min(namesakes, key=lambda entry: entry.label != label, default=None)

    def able(self, rules: Rules) -> list[Entry]:
        """Return the entries that can play every game with the same observation layout as `rules`.

        If no game on offer has that layout, return those that can play every game.
        """
        layout = Layout(rules).id
        alike = {game.id for game in self.games.values() if Layout(game.rules).id == layout}
        needed = alike or set(self.games)
        return [entry for entry in self.entries.values() if needed <= set(entry.presets)]

    def agent(self, entry: Entry, rules: Rules, seed: int = 0) -> Agent:
        """Load a new copy of an entry's agent for `rules`. Raise `InputError` if that fails."""
        # The start screen shows this warning instead.
        quiet = warnings.catch_warnings(action="ignore", category=RulesWarning)
        with entry.lock().held(entry.label), quiet, naming(f"{entry.label} cannot be loaded"):
            return load(entry.spec, rules, seed, move_seconds=self._move_seconds)

    def warm_up(self) -> None:
        """Run the compiled code once, so that nobody waits for the compiler during a match."""
        game = Game(PRESETS["classic-duel"], seed=0)
        while len(game.legal_actions()) < 2:
            game.step(game.legal_actions()[0])
        view = game.view(game.turn)
        for name in NAMES:
            agent = self.agent(self.entries[name], game.rules)
            agent.act(view)
            agent.probabilities(view)
        advise(view, budget=MIN_BUDGET)
        while not game.step(game.legal_actions()[0]):
            pass  # dealing the next round has a kernel of its own


def _plain_command(spec: str) -> str:
    """Return the one spelling of an `exec:` spec, in which files have their whole paths."""
    try:
        program, *words = split_command(spec)
        # A link to the program itself is not followed, as that would leave a virtual environment.
        found = Path(shutil.which(program) or program)
        found = found.parent.resolve() / found.name
    except ValueError:
        return spec
    installed = shutil.which(found.name)
    on_path = installed and Path(installed).parent.resolve() == found.parent
    words = [os.path.realpath(word) if os.path.isfile(word) else word for word in words]  # noqa: PTH113
    return f"exec:{shlex.join([found.name if on_path else str(found), *words])}"


def _new_entry(agent_id: str, spec: str, games: Mapping[str, Offer]) -> Entry:
    """Find out which games `spec` can play. If it can play none, raise the first game's error."""
    identity = _plain_command(spec) if is_program(spec) else absolute_spec(spec, Path.cwd())
    entry, source, errors = Entry(agent_id, spec, identity), describe(spec), []
    for game in games.values():
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                entry.name = load(source, game.rules).name
            except InputError as error:
                errors.append(error)
                continue
        entry.presets.append(game.id)
        if any(issubclass(warning.category, RulesWarning) for warning in caught):
            entry.untrained.append(game.id)
    if not entry.presets:
        raise errors[0]
    entry.label = spec.capitalize() if spec in NAMES else shorten(entry.name)
    entry.shared = AgentLock() if source.about.in_python else None
    return entry
