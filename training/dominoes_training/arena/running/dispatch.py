"""Replaced by `Workers.send` and `Workers.submit`."""

import pickle
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import lru_cache

from dominoes_agents import Agent
from dominoes_env import InputError

JOB_SECONDS = 0.25
JOB_MATCHES = 4096
_JOBS_AHEAD = 3  # for each slot, so that none idles while an earlier job is awaited
_one_at_a_time = threading.Lock()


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
