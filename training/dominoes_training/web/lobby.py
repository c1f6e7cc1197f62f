"""Starting matches, and keeping a bounded number of them."""

import datetime
import hashlib
from dataclasses import replace
from secrets import token_hex, token_urlsafe
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from dominoes_env import Game, InputError
from dominoes_env.checks.values import pick
from dominoes_training.web.games import about
from dominoes_training.web.match import LiveMatch, Player
from dominoes_training.web.roster import Roster

MAX_MATCHES = 64
BOT_LABELS = ("Nova", "Rex", "Ivy", "Echo")  # the fourth sits only when bots fill the table
_AGENT_KEYS = ("id", "label", "presets", "untrained", "requested")


class UnknownMatch(InputError):
    """The server does not have this match, or has it no longer."""


class Setup(BaseModel):
    """What the start screen asks for."""

    model_config = ConfigDict(extra="forbid")

    preset: str  # the id of a game on offer
    target: int = Field(strict=True)
    bots: list[str]  # roster ids in seat order
    watch: bool = False  # bots take every seat
    daily: datetime.date | None = None


class Lobby:
    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self._matches: dict[str, LiveMatch] = {}  # the one used longest ago comes first

    def options(self) -> dict[str, Any]:
        """What the start screen offers."""
        games = self.roster.games.values()
        return {
            "presets": [{"id": game.id, **game.rules.to_dict()} for game in games],
            "games": {
                game.id: {
                    "title": game.title,
                    "about": about(game.rules),
                    "requested": game.requested,
                }
                for game in games
            },
            "agents": [
                {key: getattr(entry, key) for key in _AGENT_KEYS}
                for entry in self.roster.entries.values()
            ],
            "labels": BOT_LABELS,
        }

    def deal(self, setup: Setup) -> LiveMatch:
        """A new match, yet to be added. Loading its agents may be slow."""
        preset = pick("preset", setup.preset, self.roster.games)
        rules = replace(self.roster.games[preset].rules, target_score=setup.target)
        players = [] if setup.watch else [Player("You", "", "human")]
        if len(setup.bots) != (wanted := rules.players - len(players)):
            raise InputError(f"This match needs {wanted} bot(s), not {len(setup.bots)}.")
        if setup.watch and setup.daily:
            raise InputError("The Daily Match cannot be watched: that would show its hands.")

        source = f"{setup.daily} {preset}" if setup.daily else token_hex()
        for label, agent_id in zip(BOT_LABELS, setup.bots, strict=False):
            entry = self.roster.entry(agent_id)
            if preset not in entry.presets:
                raise InputError(f"{entry.label} cannot play {preset}.")
            agent = self.roster.agent(entry, rules, _seed(source, label))
            players.append(Player(label, entry.label, entry.name, agent, entry.gate()))
        game = Game(rules, seed=_seed(source, "deals"))
        return LiveMatch(game, players, human=not setup.watch, setup=setup.model_dump())

    def add(self, match: LiveMatch) -> str:
        if len(self._matches) >= MAX_MATCHES:
            # A person's unfinished match is the last to go.
            del self._matches[min(self._matches, key=lambda key: self._matches[key].secret)]
        match_id = token_urlsafe(16)
        self._matches[match_id] = match
        return match_id

    def find(self, match_id: str) -> LiveMatch:
        if match_id not in self._matches:
            raise UnknownMatch(
                "The server no longer has that match: it was restarted, or "
                f"{MAX_MATCHES} newer matches took its place."
            )
        self._matches[match_id] = self._matches.pop(match_id)
        return self._matches[match_id]


def _seed(source: str, purpose: str) -> int:
    """Changing this changes every Daily Match."""
    return int.from_bytes(hashlib.sha256(f"{source} {purpose}".encode()).digest()[:8])
