"""Each training method is a file here with a `Method`, and a field of that type in `Config`."""

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, Protocol, TypeAlias

import torch
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from stable_baselines3.common.logger import Logger
from torch import nn

from dominoes_agents.networks import NETWORKS
from dominoes_agents.networks.kind import Kind
from dominoes_env.checks.errors import InputError, brief
from dominoes_env.checks.values import count, pick_keys
from dominoes_env.rules import Rules
from dominoes_training.trainer.pool import OpponentPool

# A learner calls this with the steps so far, and the matches finished and won since the last call.
OnUpdate: TypeAlias = Callable[[int, int, int], None]


def counted(low: int, high: int) -> BeforeValidator:
    return BeforeValidator(lambda value: count("it", value, low, high))


def _as_schedule(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


def _as_number(value: Any) -> Any:
    if isinstance(value, str):
        raise InputError(f"{brief(value)} is text. Write a number, without quotes.")
    return value


Amount = Annotated[
    float, Field(ge=0, le=1e6, strict=True, allow_inf_nan=False), BeforeValidator(_as_number)
]
Schedule = Annotated[tuple[Amount, Amount], BeforeValidator(_as_schedule)]


class Section(BaseModel):
    """One table of a config, whose keys may be in any case and have hyphens or underscores."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _proper_keys(cls, entries: Any) -> Any:
        return pick_keys("key", entries, cls.model_fields) if isinstance(entries, dict) else entries


class RunSetup(NamedTuple):
    """The parts of a run that every training method needs."""

    mix: tuple[Rules, ...]  # Each match takes one of these.
    network: Kind
    hidden: tuple[int, ...]
    steps: int
    threads: int
    pool: OpponentPool
    device: str
    logger: Logger

    @property
    def rules(self) -> Rules:
        """Return the rules that the checkpoints are made for."""
        return self.mix[0]

    def scheduled(self, schedule: tuple[float, float], steps: int) -> float:
        """Return the value after `steps`, on a line from the schedule's first to its last."""
        first, last = schedule
        return first + (last - first) * min(steps / self.steps, 1.0)


class Learner(Protocol):
    parts: dict[str, nn.Module]  # These are the network's parts, by their names in `Weights`.
    module: nn.Module  # This holds all that is trained, including those parts.
    optimizer: torch.optim.Optimizer
    simulated: int  # The last `learn` played out so many of the learner's choices beside its steps.

    def learn(self, steps: int, until: int, key: int, report: OnUpdate) -> int:
        """Train from `steps` to at least `until`, and return the new count.

        The outcome depends on the arguments, the pool, `module` and `optimizer` alone, which is
        what lets a resumed run end with the same weights as an unbroken one.
        """


class Method(Section):
    """The settings of one training method, which are the config's table of that name."""

    networks: ClassVar[tuple[str, ...]] = tuple(NETWORKS)  # The method can train these networks.
    privileged: ClassVar[bool] = False  # It sees hidden tiles or copies states.
    if TYPE_CHECKING:  # Each method declares this field, with its own limit and default.
        batch_size: int = 0  # An update learns from this many turns.

    @abstractmethod
    def learner(self, setup: RunSetup) -> Learner: ...
