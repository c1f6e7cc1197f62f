"""Handing jobs to workers, with the agents that play them."""

import pickle
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from functools import lru_cache, partial

from dominoes_agents import Agent
from dominoes_env import InputError
from dominoes_training.arena.running.executors import Workers
from dominoes_training.arena.running.series import Job, JobResult, Series, play

_one_at_a_time = threading.Lock()


class Dispatcher:
    def __init__(self, workers: Workers, agents: Mapping[str, Agent]) -> None:
        self.slots = workers.slots
        self._workers, self._agents = workers, agents
        self._parcels = None
        if workers.share:
            self._parcels = {name: workers.share(each) for name, each in pack(agents).items()}

    def wants_large_jobs(self, series: Series) -> bool:
        """If a side's cost is by the call, and no side takes long over each position."""
        agents = [self._agents[series.agent], self._agents[series.opponent]]
        return any(a.batched for a in agents) and all(a.batched or a.compiled for a in agents)

    def result(self, future: Future[JobResult]) -> JobResult:
        self._workers.finished([future])
        return future.result()

    def submit(self, job: Job) -> Future[JobResult]:
        names = job.series.agent, job.series.opponent
        if self._parcels is None:
            return self._workers.executor.submit(play, job, *(self._agents[name] for name in names))
        parcels = (self._parcels[name] for name in names)
        return self._workers.executor.submit(partial(_play_sent, job), *parcels)


def pack(agents: Mapping[str, Agent]) -> dict[str, bytes]:
    import cloudpickle

    parcels = {}
    for name, agent in agents.items():
        try:
            parcels[name] = cloudpickle.dumps(agent)
        except Exception as error:
            raise InputError(
                f"{name} cannot be sent to other processes ({error}). "
                "Name it as module:attribute, or use one worker."
            ) from error
    return parcels


@lru_cache(maxsize=64)
def _unpack(parcel: bytes) -> Agent:
    agent: Agent = pickle.loads(parcel)
    return agent


@contextmanager
def received(*sent: Agent | bytes) -> Iterator[list[Agent]]:
    """On a worker: the agents, unpacked, and to itself if they cannot share threads."""
    agents = [_unpack(each) if isinstance(each, bytes) else each for each in sent]
    with nullcontext() if all(agent.thread_safe for agent in agents) else _one_at_a_time:
        yield agents


def _play_sent(job: Job, *parcels: bytes) -> JobResult:
    with received(*parcels) as (agent, opponent):
        return play(job, agent, opponent)
