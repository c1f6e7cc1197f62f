"""What every arena function returns, and its JSON and CSV forms."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar

from dominoes_env import Rules
from dominoes_training.arena.tally import Result
from dominoes_training.output import VERSION as VERSION
from dominoes_training.output import as_csv as as_csv
from dominoes_training.output import versions as versions
from dominoes_training.workers import Interrupted as Interrupted

# Of a result, but younger than the CSV's other columns, which keep their places.
_LATE_FIELDS = ("partner", "illegal_moves", "opponent_illegal_moves")


@dataclass(frozen=True, kw_only=True)
class Report:
    """Results, with all that is needed to repeat them.

    Attributes:
        results: A `Result` for each pairing.
        rules, seed, sample, fresh_deals, on_illegal: The `Options` that they were played with.
        versions: Those of the packages, of Python and of the observation layout.
        sha256: By name, the hash of each agent's files, or the one that it declares, or None.
        policies: By name, whether each agent played "greedy" or "sampled" from its probabilities,
            or picked its "own" moves.
        interrupted: Whether Ctrl-C or an agent's failure left matches unplayed.
        error: That failure's message, or None.
        caution: Why duplicate play may have flattered an agent, or None.
    """

    _format: ClassVar[str]

    rules: Rules
    seed: int
    sample: bool
    versions: dict[str, str]
    sha256: dict[str, str | None]
    interrupted: bool
    results: tuple[Result, ...]
    fresh_deals: bool = False
    caution: str | None = None
    policies: dict[str, str] = field(default_factory=dict)
    on_illegal: str = "raise"
    error: str | None = None

    def to_json(self) -> str:
        """One JSON object: `format`, `version`, `preset` and every field of the report.

        A result has `partner` only if it had one, and no counts of illegal moves under "raise".
        """
        head = {"format": self._format, "version": VERSION, "preset": self.rules.name}
        fields: dict[str, Any] = asdict(self) | {"rules": self.rules.to_dict()}
        for result in fields["results"]:
            if result["partner"] is None:
                del result["partner"]
            if self.on_illegal == "raise":
                del result["illegal_moves"], result["opponent_illegal_moves"]
        return json.dumps(head | fields, indent=2, allow_nan=False)

    def to_csv(self) -> str:
        """A row for each result, which also carries the rules, seed, versions and hashes.

        A name that a spreadsheet would take for a formula gets a leading apostrophe.
        """
        last = {"fresh_deals": self.fresh_deals, "caution": self.caution}
        return as_csv(
            self._row(each) | last | self._tail(each) | self._late(each) for each in self.results
        )

    def _late(self, result: Result) -> dict[str, Any]:
        return {name: getattr(result, name) for name in _LATE_FIELDS} | {
            "partner_sha256": result.partner and self.sha256[result.partner],
            "agent_policy": self.policies.get(result.agent),
            "opponent_policy": self.policies.get(result.opponent),
            "on_illegal": self.on_illegal,
            "error": self.error,
        }

    def _tail(self, result: Result) -> dict[str, Any]:
        """Columns that come after all of version 1's, which keep their places."""
        return {}

    def _row(self, result: Result) -> dict[str, Any]:
        own = {name: value for name, value in asdict(result).items() if name not in _LATE_FIELDS}
        return own | {
            "points_ci95": result.points_ci95 or (None, None),
            "agent_sha256": self.sha256[result.agent],
            "opponent_sha256": self.sha256[result.opponent],
            "preset": self.rules.name,
            "rules": self.rules.to_dict(),
            "seed": self.seed,
            "sample": self.sample,
            "versions": self.versions,
            "interrupted": self.interrupted,
            "format": self._format,
            "version": VERSION,
        }
