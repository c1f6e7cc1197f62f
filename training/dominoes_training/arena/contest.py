"""What `evaluate`, `tournament` and `compare` share: options, agents, playing and reporting."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from os import PathLike
from typing import Any, TypeAlias, TypedDict, TypeVar, cast

from dominoes_agents import Agent, load
from dominoes_agents.loaders.specs import AgentSpec, describe
from dominoes_agents.play.matches import ON_ILLEGAL
from dominoes_env import InputError, Rules
from dominoes_env.checks.values import MAX_SEED, count, flag, numbered, pick, pick_keys
from dominoes_env.jit.streams import Stream
from dominoes_env.rules import DEFAULT_RULES, RulesSpec
from dominoes_training.arena.intervals import Z95, Z_SEQUENTIAL
from dominoes_training.arena.report import Report
from dominoes_training.arena.series import Outcomes, Series, batches
from dominoes_training.arena.tally import Standing
from dominoes_training.files import new_file
from dominoes_training.output import printable, versions
from dominoes_training.workers import keeping, open_workers, worker_count

MAX_MATCHES = 10**12
MAX_PAIRINGS = 200_000

AgentSpecs: TypeAlias = AgentSpec | Sequence[AgentSpec]
Progress: TypeAlias = Callable[[int, int], None]
R = TypeVar("R", bound=Report)


class Options(TypedDict, total=False):
    """The keyword options of `evaluate`, `tournament` and `compare`.

    Attributes:
        rules: A preset's name, a `Rules` or a rules file. By default they are those that the agents
            were made for, or else `classic-duel`.
        seed: Picks the deals and our agents' random numbers; by default 0.
        sample: Whether agents that are only a policy draw their moves from it, or play the
            likeliest. By default an object with only probabilities draws, and networks do not.
        fresh_deals: Whether every match has deals of its own, or each deal is played from every
            side. By default deals are fresh if a Python object or a program plays, since it could
            remember them.
        record: A new file, which gets a record of every match.
        on_illegal: After an illegal, unreadable or late move, "raise" an `AgentError` (the
            default), "forfeit" the match, or play a "random" legal move. A forfeit gives the match
            to the rival with the most points, and of equals to the next to move.
        move_seconds: How long a program may take over a move; by default 30, and at most 86,400.
        workers: How many cores to use, up to 1,024. No result depends on it.
        scheduler: The address of a Dask scheduler, in place of `workers`. It has 10 seconds to
            answer, and may be without a worker for 60.
        progress: Is called with the matches played and the matches planned.
    """

    rules: "RulesSpec | None"
    seed: int
    sample: bool | None
    fresh_deals: bool | None
    record: str | PathLike[str] | None
    on_illegal: str
    move_seconds: float | None
    workers: int
    scheduler: str | None
    progress: Progress | None


def as_list(role: str, specs: AgentSpecs) -> list[AgentSpec]:
    """Return one agent spec or several as a list, which must not be empty."""
    several = isinstance(specs, Sequence | Iterator) and not isinstance(specs, str)
    listed: list[Any] = list(cast(Any, specs)) if several else [specs]
    if not listed:
        raise InputError(f"Name at least one {role}.")
    return listed


def require_pairings(pairings: int) -> None:
    if pairings > MAX_PAIRINGS:
        raise InputError(f"{pairings:,} pairings pass the limit of {MAX_PAIRINGS:,}.")


class Contest:
    """Agents that play under the same rules and options, and the means to play and report on them.

    The rules are those of the options, or else those that the agents in `specs` were made for, or
    else `usual_rules`. All deals come from the branch `root` of the seed.
    """

    def __init__(
        self,
        specs: Sequence[AgentSpec],
        matches: int,
        options: Options,
        *,
        root: Stream = Stream.ARENA,
        usual_rules: str = DEFAULT_RULES,
    ) -> None:
        given = pick_keys("option", options, Options.__annotations__)
        self._matches = count("matches", matches, 1, MAX_MATCHES)
        self._seed = count("seed", given.get("seed", 0), 0, MAX_SEED)
        self._sample, fresh = (
            None if given.get(name) is None else flag(name, given[name])
            for name in ("sample", "fresh_deals")
        )
        self._record, self._progress = given.get("record"), given.get("progress")
        self._scheduler, self._move_seconds = given.get("scheduler"), given.get("move_seconds")
        self._workers = worker_count(given.get("workers", 1), self._scheduler)
        self._on_illegal = pick("on_illegal", given.get("on_illegal", "raise"), ON_ILLEGAL)
        distinct = {_key(spec): spec for spec in specs}
        self._sources = {key: describe(spec) for key, spec in distinct.items()}
        may_remember = any(each.about.in_python for each in self._sources.values())
        self.fresh_deals = may_remember if fresh is None else fresh
        if (rules := given.get("rules")) is None:
            rules = common_rules({each.rules for each in self._sources.values()}) or usual_rules
        self.rules = Rules.resolve(rules)
        self.agents: dict[str, Agent] = {}
        self._names: dict[object, str] = {}
        self._root, self._pairings = root, 0
        self._stop: KeyboardInterrupt | Exception | None = None

    def enter(self, spec: AgentSpec) -> str:
        """Load `spec` unless it has entered already, and return its name, which is unique here."""
        if (key := _key(spec)) not in self._names:
            source = self._sources.pop(key, spec)
            agent = load(
                source, self.rules, self._seed, sample=self._sample, move_seconds=self._move_seconds
            )
            name = next(n for n in numbered(printable(agent.name)) if n not in self.agents)
            self._names[key], self.agents[name] = name, agent
        return self._names[key]

    def series(
        self,
        agent: str,
        opponent: str,
        *,
        partner: str | None = None,
        stream: int = 0,
        both_ways: bool = False,
    ) -> Series:
        """Return a series between agents that have entered under these names."""
        if partner is not None and not self.rules.teams:
            raise InputError(
                "A partner needs rules with teams, such as partners or cuban, "
                f"not {self.rules.name}."
            )
        self._pairings += 1
        if (
            self.fresh_deals
        ):  # an agent that plays several pairings must not meet a deal again either
            stream = self._pairings
        deals = self._seed, stream, both_ways, self.fresh_deals
        return Series(self.rules, agent, opponent, *deals, partner, self._on_illegal, self._root)

    def play(
        self,
        all_series: Sequence[Series],
        enough: Callable[[Outcomes], int | None] | None = None,
    ) -> list[Standing]:
        """Play each series until every rotated agent has its matches, or something stops it.

        `enough` sees each batch. It ends the contest by returning how many of its groups count.
        """
        groups = -(-self._matches // self.rules.sides)
        played, planned = 0, groups * sum(series.group_size for series in all_series)
        standings = [Standing(series, Z_SEQUENTIAL if enough else Z95) for series in all_series]
        # Threads would neither speed up agents written in Python nor keep them apart.
        safe = all(agent.about.thread_safe for agent in self.agents.values())
        with (
            self.until_stopped(),
            new_file(self._record) as write,
            open_workers(
                self._workers, self._scheduler, threads_will_do=safe, needs=__name__
            ) as workers,
        ):
            for index, (outcomes, lines, _) in batches(
                workers, self.agents, all_series, groups, record=bool(write)
            ):
                last = enough(outcomes) if enough else None
                outcomes = outcomes[:last]
                # The batch goes into a copy, so that Ctrl-C cannot leave a batch half counted.
                standing = deepcopy(standings[index])
                standing.add(outcomes)
                try:
                    if write:
                        write("".join(f"{line}\n" for line in lines[: outcomes.size]).encode())
                except InputError:  # the matches count, although the record lacks them
                    standings[index] = standing
                    raise
                standings[index] = standing
                played += outcomes.size
                if self._progress:
                    self._progress(played, planned)
                if last is not None:
                    break
        return standings

    @contextmanager
    def until_stopped(self) -> Iterator[None]:
        """Hold back Ctrl-C or an error in the block, for `report` to raise. Close the agents."""
        try:
            yield
        except (KeyboardInterrupt, Exception) as stop:
            self._stop = stop
        finally:
            for agent in self.agents.values():
                agent.close()

    def _caution(self) -> str | None:
        names = [name for name, agent in self.agents.items() if agent.about.in_python]
        if self.fresh_deals or not names:
            return None
        return (
            f"Every deal was played from each side, so an outside agent "
            f"({', '.join(names[:3])}{', ...' * (len(names) > 3)}) could remember hidden tiles. "
            "To rule that out, use --fresh-deals (in Python, fresh_deals=True)."
        )

    def report(self, kind: type[R], **fields: Any) -> R:
        """Return the report. If play stopped early, raise the cause with the report attached."""
        report = kind(
            rules=self.rules,
            seed=self._seed,
            sample=self._sample or any(agent.samples for agent in self.agents.values()),
            versions=versions(self.rules),
            sha256={name: agent.digest for name, agent in self.agents.items()},
            interrupted=self._stop is not None,
            fresh_deals=self.fresh_deals,
            caution=self._caution(),
            policies={name: agent.about.sampling for name, agent in self.agents.items()},
            on_illegal=self._on_illegal,
            error=str(self._stop) if isinstance(self._stop, Exception) else None,
            **fields,
        )
        if self._stop is not None:
            with keeping(lambda: report):
                raise self._stop
        return report


def _key(spec: AgentSpec) -> object:
    """Return a key under which the same name, path or object is the same agent."""
    return str(spec) if isinstance(spec, str | PathLike) else id(spec)


def common_rules(made_for: set[Rules | None]) -> Rules | None:
    """Return the rules that some agents were made for, or None. Refuse several different ones."""
    found = [rules for rules in made_for if rules is not None]
    if len(found) > 1:
        names = ", ".join(sorted(rules.name for rules in found))
        raise InputError(f"The agents were made for different rules ({names}). Give --rules.")
    return found[0] if found else None
