"""Define the benchmark's tasks and tracks. A task never changes: a change is a new task."""

from collections.abc import Iterable
from typing import NamedTuple

MATCHES = 10_000  # Each pairing plays this many matches.
MAX_STATED = 10**18  # A result may state this many steps or seconds of training.
TRACKS = ("2M", "open", "neither")
STEPS_SOURCES = ("recorded", "stated", "unknown")  # The best founded comes first.
AIDS = ("privileged", "selected")
_TRACK_STEPS = 2_020_000  # The 2M track allows 1% more, as PPO rounds up to a whole buffer.


class Pairing(NamedTuple):
    """The specs of the agent's opponent and partner."""

    opponent: str
    partner: str | None = None  # By default the agent is its own partner.


class Task(NamedTuple):
    """The rules, deals and pairings of a task. `about` says in a few words what its score is."""

    name: str
    number: int  # This seeds its deals, under `Stream.BENCHMARK`.
    rules: str
    pairings: tuple[Pairing, ...]  # Each has deals of its own, by its place here.
    scored: int  # The score is the mean of the first so many pairings, or exploitability if 0.
    about: str


_LADDER = tuple(map(Pairing, ("master", "casual", "smart", "learned:2")))
_TEAMS = tuple(Pairing("master", each) for each in ("smart", "master", "learned:1", "learned:2"))
_WON, _EXACT = "% of matches won against Master", "exploitability, in points a round"
TASKS = {
    task.name: task
    for task in (
        Task("duel-v1", 1, "classic-duel", _LADDER, 1, _WON),
        Task("table-v1", 2, "classic-4p", _LADDER, 1, _WON),
        Task("fives-v1", 3, "fives-2p", _LADDER, 1, _WON),
        Task("partners-v1", 4, "partners", _LADDER, 1, f"{_WON}, as a pair"),
        Task("teamwork-v1", 5, "partners", _TEAMS, 4, f"{_WON}, with four partners in turn"),
        Task("small-v1", 6, "small", _LADDER[:1], 0, _EXACT),
        Task("medium-v1", 7, "medium", _LADDER[:1], 0, _EXACT),
    )
}


def track_of(steps: Iterable[int | None], *, shown: bool, breaches: Iterable[str]) -> str:
    """Return the track of seeds with these `steps`. 2M needs their terms to be `shown` as kept."""
    if any(breaches):
        return "neither"
    within = {each is not None and each <= _TRACK_STEPS for each in steps} == {True}
    return "2M" if within and shown else "open"
