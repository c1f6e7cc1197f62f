"""The agents that the page may choose from.

The page names one by its id, and a kept match by its identity. Neither ever reaches `load`, so they
cannot have a file read, a module imported or a program started.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dominoes_agents import Agent, load
from dominoes_agents.loaders.program import is_program
from dominoes_agents.loaders.specs import NAMES, absolute_spec
from dominoes_env import PRESETS, Game, InputError, Layout, Rules, RulesWarning
from dominoes_env.checks.errors import unknown
from dominoes_env.checks.values import fold
from dominoes_training.advice.advice import MIN_BUDGET, advise
from dominoes_training.web.asking import Gate
from dominoes_training.web.games import Offer, offers, shorten


@dataclass
class Entry:
    """One agent on offer."""

    id: str
    spec: str
    identity: str  # the spec as it means the same in any folder, which kept matches go by
    name: str = ""  # as match records give it
    label: str = ""  # as the page shows it
    presets: list[str] = field(default_factory=list)  # the ids of the games that it can play
    untrained: list[str] = field(default_factory=list)  # of those, ones it was not trained on
    requested: bool = False  # whether the command line named it
    shared: Gate | None = None  # for a user's code, of which all copies may share their state

    def gate(self) -> Gate:
        """The way to a copy of this agent."""
        return self.shared or Gate()


class Roster:
    """The built-in agents, then those named on the command line, and the games they play."""

    def __init__(self, specs: Sequence[str] = (), games: Mapping[str, Offer] | None = None) -> None:
        self.games = games or offers()
        self.entries = {name: _try_out(name, name, self.games) for name in NAMES}
        guests = [spec for spec in dict.fromkeys(specs) if fold(spec) not in NAMES]
        for number, spec in enumerate(guests, start=1):
            entry = _try_out(f"guest-{number}", spec, self.games)
            if any(entry.label == other.label for other in self.entries.values()):
                entry.label += f" ({number})"
            entry.requested = True
            self.entries[entry.id] = entry

    def entry(self, agent_id: str) -> Entry:
        """The entry with this id. Raises `InputError` if there is none."""
        if agent_id not in self.entries:
            raise unknown("agent", agent_id, self.entries)
        return self.entries[agent_id]

    def identified(self, identity: str) -> Entry | None:
        """The entry with this `identity`, if it is on offer."""
        return next((each for each in self.entries.values() if each.identity == identity), None)

    def named(self, name: str, label: str) -> Entry | None:
        """The entry that a player's name stands for, if any. The label tells namesakes apart."""
        namesakes = [entry for entry in self.entries.values() if entry.name == name]
        return min(namesakes, key=lambda entry: entry.label != label, default=None)

    def able(self, rules: Rules) -> list[Entry]:
        """The entries that play the games with the layout of `rules` or, failing those, all."""
        layout = Layout(rules).id
        alike = {game.id for game in self.games.values() if Layout(game.rules).id == layout}
        needed = alike or set(self.games)
        return [entry for entry in self.entries.values() if needed <= set(entry.presets)]

    def agent(self, entry: Entry, rules: Rules, seed: int = 0) -> Agent:
        """A new copy of an entry's agent, for `rules`. Raises `InputError` if it fails to load."""
        # The start screen gives the warning.
        quiet = warnings.catch_warnings(action="ignore", category=RulesWarning)
        with entry.gate().entered(entry.label), quiet:
            return load(entry.spec, rules, seed)

    def warm_up(self) -> None:
        """Run the compiled code once, so that nobody waits for the compiler in mid-match."""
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


def _try_out(agent_id: str, spec: str, games: Mapping[str, Offer]) -> Entry:
    """Load `spec` for every game. If it plays none, say why it failed under the first."""
    entry = Entry(agent_id, spec, spec if is_program(spec) else absolute_spec(spec, Path.cwd()))
    errors = []
    for game in games.values():
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                with Gate().entered(spec):
                    agent = load(spec, game.rules)
            except InputError as error:
                errors.append(error)
                continue
        entry.name, entry.shared = agent.name, Gate() if agent.in_python else None
        entry.presets.append(game.id)
        if any(issubclass(warning.category, RulesWarning) for warning in caught):
            entry.untrained.append(game.id)
    if not entry.presets:
        raise errors[0]
    entry.label = spec.capitalize() if spec in NAMES else shorten(entry.name)
    return entry
