"""The settings of a training run. docs/training.md lists them."""

from os import PathLike
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    model_validator,
)

from dominoes_agents.bots.weights import MAX_HIDDEN_LAYERS, MAX_WIDTH
from dominoes_env import InputError, Rules
from dominoes_env.errors import brief
from dominoes_env.inputs import count, pick, pick_keys

VERSION = 1
MAX_CHECKPOINTS = 10_000
MAX_MATCHES = 10**9
MAX_STEPS = 10**13
MAX_TRAINING_SEED = 2**63 - 1
SELF, PAST = "self", "past"


def _count(low: int, high: int) -> BeforeValidator:
    return BeforeValidator(lambda value: count("it", value, low, high))


def _one_of(options: Any) -> BeforeValidator:
    return BeforeValidator(lambda value: pick("value", value, get_args(options)))


def _as_rules(value: Any) -> Rules:
    return Rules.from_dict(value) if isinstance(value, dict) else Rules.resolve(value)


def _as_schedule(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


def _as_spec(value: Any) -> str:
    if not isinstance(value, str | PathLike):
        raise InputError(f"{brief(value)} is not a name, a path or a module:attribute.")
    return str(value)


def _as_number(value: Any) -> Any:
    if isinstance(value, str):
        raise InputError(f"{brief(value)} is text. Write a number, without quotes.")
    return value


def _as_pool(value: Any) -> Any:
    if isinstance(value, list):
        raise InputError("give one agent, or a table of weights such as {master = 1, self = 1}.")
    if isinstance(value, dict):
        return {_as_spec(spec): weight for spec, weight in value.items()}
    return {_as_spec(value): 1.0}


Method = Literal["ppo", "rollouts"]
Device = Literal["auto", "cpu", "cuda"]
Number = Annotated[
    float, Field(ge=0, le=1e6, strict=True, allow_inf_nan=False), BeforeValidator(_as_number)
]
Spec = Annotated[str, BeforeValidator(_as_spec)]
Schedule = Annotated[tuple[Number, Number], BeforeValidator(_as_schedule)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _proper_keys(cls, entries: Any) -> Any:
        return pick_keys("key", entries, cls.model_fields) if isinstance(entries, dict) else entries


class PPO(_Section):
    n_envs: Annotated[int, _count(1, 2**20)] = 512
    n_steps: Annotated[int, _count(2, 2**16)] = 32
    batch_size: Annotated[int, _count(2, 2**20)] = 1024
    n_epochs: Annotated[int, _count(1, 1000)] = 1
    learning_rate: Schedule = (3e-3, 0.0)
    entropy: Schedule = (0.03, 0.005)
    gae_lambda: Annotated[Number, Field(le=1)] = 0.8
    clip_range: Annotated[Number, Field(gt=0)] = 0.2

    @model_validator(mode="after")
    def _no_batch_of_one(self) -> Self:
        if self.n_envs * self.n_steps % self.batch_size == 1:
            raise InputError("n_envs x n_steps leaves a last batch of one. Change batch_size.")
        return self


class Rollouts(_Section):
    batch_size: Annotated[int, _count(1, 2**16)] = 1024
    learning_rate: Schedule = (1e-2, 0.0)


class Selection(_Section):
    against: Spec = "master"
    matches: Annotated[int, _count(1, MAX_MATCHES)] = 4000


class Config(_Section):
    version: Annotated[int, _count(1, VERSION)] = VERSION
    rules: Annotated[Rules, PlainValidator(_as_rules), PlainSerializer(Rules.to_dict)] = Rules()
    seed: Annotated[int, _count(0, MAX_TRAINING_SEED)] = 0
    steps: Annotated[int, _count(1, MAX_STEPS)] = 2_000_000
    checkpoints: Annotated[int, _count(1, MAX_CHECKPOINTS)] = 8
    method: Annotated[Method, _one_of(Method)] = "ppo"
    network: Annotated[int, _count(1, 2)] = 1
    device: Annotated[Device, _one_of(Device)] = "cpu"
    threads: Annotated[int, _count(1, 1024)] = 1
    hidden: Annotated[
        tuple[Annotated[int, _count(1, MAX_WIDTH)], ...], Field(max_length=MAX_HIDDEN_LAYERS)
    ] = (64, 32)
    start_from: Spec | None = None
    opponents: Annotated[dict[str, Number], BeforeValidator(_as_pool)] = {"master": 1.0}
    ppo: PPO = PPO()
    rollouts: Rollouts = Rollouts()
    selection: Selection = Selection()

    @model_validator(mode="after")
    def _has_an_opponent(self) -> Self:
        if not any(self.opponents.values()):
            raise InputError("opponents needs at least one with a weight above 0.")
        return self

    @model_validator(mode="after")
    def _method_suits_network(self) -> Self:
        if self.network == 2 and self.method != "rollouts":
            raise InputError('network = 2 learns only with method = "rollouts".')
        return self

    @property
    def batch_size(self) -> int:
        return (self.ppo if self.method == "ppo" else self.rollouts).batch_size

    def differences(self, other: "Config") -> list[str]:
        """The keys whose values differ."""
        return [name for name, value in self if value != getattr(other, name)]

    def scheduled(self, schedule: tuple[float, float], steps: int) -> float:
        """A value on its straight way from the schedule's first entry to its second."""
        first, last = schedule
        return first + (last - first) * min(steps / self.steps, 1.0)

    def next_checkpoint(self, steps: int) -> int:
        """The first of the evenly spaced step counts that lies beyond `steps`."""
        passed = steps * self.checkpoints // self.steps
        return -(-(passed + 1) * self.steps // self.checkpoints)
