"""The report that every arena function returns, and its JSON and CSV forms."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from dominoes_env import Rules
from dominoes_training.arena.tally import Result
from dominoes_training.output import VERSION, as_csv, as_json

_SHORT_COLUMNS = (
    "agent partner opponent steps matches win_rate ci95_low ci95_high preset interrupted "
    "group group_win_rate group_ci95_low group_ci95_high "
    "agent_elo agent_elo_ci95_low agent_elo_ci95_high test_verdict"
)


@dataclass(frozen=True, kw_only=True)
class Report:
    """The results of a contest, with all that is needed to repeat them.

    Attributes:
        results: A `Result` for each pairing.
        rules, seed, fresh_deals, on_illegal: The `Options` that they were played with.
        sample: Whether sampling was asked for, or some agent samples by default.
        versions: The versions of the packages, of Python and of the observation layout.
        sha256: By name, the hash of each agent's files, or None. A Python object has only the one
            that it declares.
        policies: By name, whether each agent played "greedy" or "sampled" from its probabilities,
            or picked its "own" moves.
        interrupted: Whether Ctrl-C or an error stopped the play.
        error: That error's message, or None.
        caution: Why `fresh_deals=False` may have flattered an agent, or None.
    """

    _format: ClassVar[str]

    rules: Rules
    seed: int
    sample: bool
    versions: dict[str, str]
    sha256: dict[str, str | None]
    interrupted: bool
    results: tuple[Result, ...]
    fresh_deals: bool
    caution: str | None
    policies: dict[str, str]
    on_illegal: str
    error: str | None

    def to_json(self) -> str:
        """Return one JSON object with `format`, `version`, `preset` and every attribute."""
        return as_json(self._format, {"preset": self.rules.name} | vars(self))

    def to_csv(self, *, short: bool = False) -> str:
        """Return CSV with a row for each result. Each row repeats the settings and versions.

        With `short`, it has only who played, the win rate with its interval, and any group, rating
        or verdict. A name that a spreadsheet would take for a formula gets a leading apostrophe.
        """
        return as_csv(map(self._row, self.results), _SHORT_COLUMNS.split() if short else None)

    def _row(self, result: Result) -> dict[str, Any]:
        settings = "seed", "sample", "fresh_deals", "on_illegal", "interrupted", "error", "caution"
        return asdict(result) | {
            "points_ci95": result.points_ci95 or (None, None),
            "agent_sha256": self.sha256[result.agent],
            "opponent_sha256": self.sha256[result.opponent],
            "partner_sha256": result.partner and self.sha256[result.partner],
            "agent_policy": self.policies[result.agent],
            "opponent_policy": self.policies[result.opponent],
            "preset": self.rules.name,
            "rules": self.rules.to_dict(),
            **{name: getattr(self, name) for name in settings},
            "versions": self.versions,
            "format": self._format,
            "version": VERSION,
        }
