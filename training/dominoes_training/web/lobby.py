"""Start, find and change matches, and open those of uploaded record files.

A match's copy in memory is used only while its file is unchanged. A move is checked, made and
written under one lock, before any reply shows it. So two servers that share a folder always agree,
and killing a server never undoes a move that someone has seen.
"""

import datetime
import hashlib
import json
import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from secrets import token_hex, token_urlsafe
from time import time

from platformdirs import user_data_path
from pydantic import BaseModel, ConfigDict, Field

from dominoes_agents import Agent
from dominoes_env import Game, InputError, Rules
from dominoes_env.checks.errors import naming
from dominoes_env.checks.files import user_path
from dominoes_env.checks.values import pick
from dominoes_env.records import count_records, parse_record
from dominoes_env.render.text import rules_text
from dominoes_env.rules import stored_rules
from dominoes_training.web.frames import Json, frame, outline
from dominoes_training.web.kept import KeptBot, KeptMatch, MatchFolder
from dominoes_training.web.match import LiveMatch, Player
from dominoes_training.web.refusals import Refusal, Unavailable, UnknownMatch
from dominoes_training.web.roster import Offer, Roster, shorten

DATA_VARIABLE = "DOMINOES_RL_DATA"
MAX_MATCHES = 64  # the limit for those in memory, for finished ones and for watched ones
BOT_LABELS = ("Nova", "Rex", "Ivy", "Echo")  # the fourth sits only when bots fill the table
LOOK_AHEAD = 10  # how many lines after a damaged one are searched for a valid match
_SOURCE = "The record"  # what error messages call an uploaded file
_AGENT_KEYS = ("id", "identity", "label", "presets", "untrained", "requested")


class Setup(BaseModel):
    """The settings of a new match, as the start screen sends them."""

    model_config = ConfigDict(extra="forbid")

    preset: str  # the id of a game on offer
    target: int = Field(strict=True)
    bots: list[str]  # roster ids in seat order
    watch: bool = False  # bots take every seat
    daily: datetime.date | None = None


@dataclass
class _Held:
    """A match that is held in memory."""

    match: LiveMatch
    data: bytes | None = None  # its file, as last read or written
    unsaved: str | None = None  # why the file lacks its last move
    played: float = 0.0

    @property
    def only_in_memory(self) -> bool:
        """Say whether dropping this copy would lose moves of a person's match."""
        return self.match.human and (self.data is None or self.unsaved is not None)


class Lobby:
    """The matches of a table that offers the agents and games of `roster`.

    They are kept in the folder `data`, which by default is `data_folder()`. `flags` are the
    command's other options. Only `deal` may be called from a background thread.
    """

    def __init__(self, roster: Roster, data: Path | None = None, flags: Sequence[str] = ()) -> None:
        self.roster, self._flags = roster, flags
        self._games = dict(roster.games)  # and those of kept matches, so they can be played again
        self.folder = MatchFolder(data or data_folder())
        self._held: dict[str, _Held] = {}  # the one used longest ago comes first
        self._outline = lru_cache(1024)(lambda data: outline(self._restore(data)))
        offered = [self.options(), [entry.identity for entry in roster.entries.values()]]
        offer = json.dumps([version("dominoes-env"), offered])
        # Two servers have the same edition only if every id means the same at both.
        self.edition = hashlib.sha256(offer.encode()).hexdigest()[:16]

    def options(self) -> Json:
        """Return the games and agents that the start screen offers."""
        games = self.roster.games.values()
        return {
            "presets": [{"id": game.id, **game.rules.to_dict()} for game in games],
            "games": {
                game.id: {
                    "title": game.title,
                    "about": rules_text(game.rules),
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
        """Create a match to pass to `add`. This loads its agents, which may be slow.

        Raises `InputError` for a setup that is not on offer.
        """
        game = self._games[pick("preset", setup.preset, self._games)]
        rules = replace(game.rules, target_score=setup.target)
        if len(setup.bots) != (wanted := rules.players - (not setup.watch)):
            raise InputError(f"This match needs {wanted} bot(s), not {len(setup.bots)}.")
        if setup.watch and setup.daily:
            raise InputError("The Daily Match cannot be watched: that would show its hands.")
        entries = [self.roster.entry(agent_id) for agent_id in setup.bots]
        for entry in entries:
            if game.id in self.roster.games and game.id not in entry.presets:
                raise InputError(f"{entry.label} cannot play {game.title} for {rules.players}.")
        kept = KeptMatch(
            preset=game.id,
            title=game.title,
            rules=rules.to_dict(),
            bots=[KeptBot(spec=e.identity, name=e.name, label=e.label) for e in entries],
            watch=setup.watch,
            daily=setup.daily,
            source=f"{setup.daily} {game.id}" if setup.daily else token_hex(),
        )
        match = self._seat(kept)
        for player in match.players:
            if player.agent:
                player.agent()  # load it now, so that no match starts with a broken agent
        return match

    def add(self, match: LiveMatch) -> str:
        """Add a match and return its new id. It is written to disk unless it came from a record."""
        match_id = token_urlsafe(16)
        if match.kept:
            with self.folder.locked():
                self._save(match_id, self._hold(match_id, _Held(match)))
                self._delete_old_matches()
        else:
            self._hold(match_id, _Held(match, played=time()))
        return match_id

    def find(self, match_id: str) -> LiveMatch:
        """Return the match. Raise `UnknownMatch` if it is gone, or `InputError` if damaged."""
        data = self.folder.read(match_id)
        held = self._held.pop(match_id, None)
        if held and held.data == data:
            return self._hold(match_id, held).match
        if data is None:
            raise UnknownMatch(
                "The table no longer has that match. It was discarded, is kept in another data "
                "folder, or came from a record file that must be opened again."
            )
        with naming(self._unopenable(match_id)):
            return self._hold(match_id, _Held(self._restore(data), data)).match

    @contextmanager
    def changing(self, match_id: str) -> Iterator[LiveMatch]:
        """Lock the folder, yield the match for a move to be made, and then save it."""
        with self.folder.locked():
            yield self.find(match_id)
            self._save(match_id, self._held[match_id])

    def discard(self, match_id: str) -> None:
        """Delete a match for every server that shares the folder. It may be gone already."""
        with self.folder.locked():
            self.folder.remove(match_id)
        self._held.pop(match_id, None)

    def newest(self, match_id: str) -> Json:
        """Return the frame of a match's last position."""
        match = self.find(match_id)
        shown = frame(match, match.position(match.latest), open_hands=not match.human)
        return {"id": match_id, **shown, "unsaved": self._held[match_id].unsaved}

    def listing(self) -> list[Json]:
        """List the person's matches, newest first. An unreadable one has only an `error`."""
        found = {
            match_id: {"played": played, **shown}
            for match_id, played in self.folder.last_played().items()
            if (shown := self._outline_on_disk(match_id))
        }
        for match_id, held in self._held.items():
            if held.match.human and (held.data is None or (held.unsaved and match_id in found)):
                found[match_id] = {"played": held.played, **outline(held.match)}
        rows = [{"id": match_id, **row} for match_id, row in found.items() if not row.get("watch")]
        return sorted(rows, key=lambda row: -row["played"])

    def _outline_on_disk(self, match_id: str) -> Json | None:
        try:
            data = self.folder.read(match_id)
            with naming(self._unopenable(match_id)):
                return None if data is None else self._outline(data)
        except InputError as error:
            return {"error": str(error)}

    def _unopenable(self, match_id: str) -> str:
        return f"The match in {self.folder.file(match_id)} cannot be opened"

    def _hold(self, match_id: str, held: _Held) -> _Held:
        if len(self._held) >= MAX_MATCHES:
            del self._held[min(self._held, key=lambda key: self._held[key].only_in_memory)]
        self._held[match_id] = held
        return held

    def _save(self, match_id: str, held: _Held) -> None:
        """Write the match. If that fails, play goes on in memory and the next move tries again."""
        held.played = time()
        if held.match.kept is None:
            return
        kept = held.match.kept.model_copy(update={"rounds": held.match.actions})
        try:
            held.data, held.unsaved = self.folder.write(match_id, kept), None
        except OSError as error:
            held.unsaved = (
                f"This match will be lost if the table stops, since {self.folder.path} cannot be "
                f"written: {error.strerror}. Give the table another folder with --data."
            )

    def _delete_old_matches(self) -> None:
        """Keep only the newest `MAX_MATCHES` finished matches, and as many watched ones."""
        played = self.folder.last_played()
        outlines = {match_id: self._outline_on_disk(match_id) or {} for match_id in played}
        oldest_first = sorted(played, key=played.__getitem__)
        watched = [key for key in oldest_first if outlines[key].get("watch")]
        own = [key for key in oldest_first if outlines[key].get("over") and key not in watched]
        for match_id in watched[:-MAX_MATCHES] + own[:-MAX_MATCHES]:
            with suppress(InputError):
                self.folder.remove(match_id)

    def _restore(self, data: bytes) -> LiveMatch:
        kept = KeptMatch.parse(data)
        match = self._seat(kept)
        try:
            match.play_back(kept.rounds)
        except InputError:  # its message would list the legal moves of a hidden hand
            raise InputError("its moves are impossible with the tiles that were dealt.") from None
        return match

    def _seat(self, kept: KeptMatch) -> LiveMatch:
        """Create the match at its first position. An agent is loaded only when it has to move."""
        rules = stored_rules(kept.rules)
        players = [] if kept.watch else [Player("You", "", "human")]
        if len(players) + len(kept.bots) != rules.players:
            raise InputError(f"its players do not fill {rules.players} seats.")
        self._games.setdefault(kept.preset, Offer(kept.preset, kept.title, rules))
        for label, bot in zip(BOT_LABELS, kept.bots, strict=False):
            players.append(self._player(label, bot, kept, rules))
        game = Game(rules, seed=_seed(kept.source, "deals"))
        match = LiveMatch(game, players, human=not kept.watch, kept=kept)
        entries = [self.roster.identified(bot.spec) for bot in kept.bots]
        match.setup = {
            "preset": kept.preset,
            "target": rules.target_score,
            "bots": [entry and entry.id for entry in entries],
            "watch": kept.watch,
            "daily": kept.daily,
        }
        return match

    def _player(self, label: str, bot: KeptBot, kept: KeptMatch, rules: Rules) -> Player:
        entry = self.roster.identified(bot.spec)
        specs = [each.identity for each in self.roster.entries.values() if each.requested]
        specs += dict.fromkeys(b.spec for b in kept.bots if not self.roster.identified(b.spec))
        command = shlex.join([*specs, "--data", str(self.folder.path.parent), *self._flags])
        absence = (
            f"{label} is played by {bot.label}, which this table does not offer. To go on, stop "
            f"the table and run: dominoes-rl play {command}"
        )

        @cache
        def agent() -> Agent:
            if entry is None:
                raise Unavailable(absence)
            return self.roster.agent(entry, rules, _seed(kept.source, label))

        if entry is None:
            return Player(label, bot.label, bot.name, agent, absence=absence)
        return Player(label, entry.label, bot.name, agent, entry.lock())


def recorded_match(data: bytes, number: int) -> tuple[LiveMatch, int]:
    """Return match `number` of a record file, counted from 1, and how many matches it holds."""
    held = count_records(data, _SOURCE)
    if number > held:
        raise InputError(f"The record has no match {number}: it holds {held}.")
    try:
        record = parse_record(data, _SOURCE, number)
    except InputError as error:
        raise Refusal(str(error), following=_next_valid(data, number, held)) from None
    match = LiveMatch(record.start(), _recorded_players(record.players))
    match.play_back([each.actions for each in record.rounds])
    return match, held


def _next_valid(data: bytes, number: int, held: int) -> int | None:
    for later in range(number + 1, min(number + LOOK_AHEAD, held) + 1):
        with suppress(InputError):
            parse_record(data, _SOURCE, later)
            return later
    return None


def _recorded_players(names: tuple[str, ...]) -> list[Player]:
    """Label seats by their players' names if those are short and distinct, or else by number."""
    labels = [shorten(name) for name in names]
    plain = len(set(labels)) == len(labels) and all(0 < len(label) <= 12 for label in labels)
    return [
        Player(label, f"Seat {seat}", name) if plain else Player(f"Seat {seat}", label, name)
        for seat, (label, name) in enumerate(zip(labels, names, strict=True))
    ]


def data_folder(given: str | None = None) -> Path:
    """Return the folder `given`, or the one in `DATA_VARIABLE`, or the user's data folder."""
    named = given or os.environ.get(DATA_VARIABLE)
    return user_path(named).absolute() if named else user_data_path("dominoes-rl", appauthor=False)


def _seed(source: str, purpose: str) -> int:
    """Derive a seed. Changing this changes the deals of every Daily Match and every kept match."""
    return int.from_bytes(hashlib.sha256(f"{source} {purpose}".encode()).digest()[:8])
