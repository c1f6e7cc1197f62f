"""The tasks. A task never changes: anything else is a new task, under a new name."""

from typing import NamedTuple

MATCHES = 10_000  # in each pairing


class Pairing(NamedTuple):
    """Whom the agent plays against, and beside, as agent specs."""

    opponent: str
    partner: str | None = None  # by default the agent is its own


class Task(NamedTuple):
    """All that a task fixes. `about` says in a few words what its score is."""

    name: str
    number: int  # the seed of its deals, under `Stream.BENCHMARK`
    rules: str
    pairings: tuple[Pairing, ...]  # each has deals of its own, by its place here
    scored: int  # the score is the mean of so many pairings; with none, it is exploitability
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
