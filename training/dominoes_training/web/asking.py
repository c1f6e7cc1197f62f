"""Putting a question to an agent, which may be a user's code and do anything."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Lock

from dominoes_agents import Agent, AgentError
from dominoes_agents.bots.agent import certain
from dominoes_env import View
from dominoes_training.web.background import Unavailable

PATIENCE_SECONDS = 10.0  # how long a question waits for the one before it


@dataclass(frozen=True)
class Decision:
    """A bot's move, with the probabilities that it gave at the time."""

    action: int
    chances: dict[int, float]  # empty if it failed to give them


class Gate:
    """Lets one question at a time through to a user's code, which need not be thread-safe."""

    def __init__(self) -> None:
        self._lock = Lock()

    @contextmanager
    def entered(self, name: str) -> Iterator[None]:
        """Hold the gate for the agent `name`. Raises `Unavailable` if it stays held by another."""
        if not self._lock.acquire(timeout=PATIENCE_SECONDS):
            raise Unavailable(
                f"{name} is still busy with an earlier move. If it hangs, restart the table."
            )
        try:
            yield
        except SystemExit as stop:
            raise AgentError(f"Agent {name!r} called sys.exit({stop.code!r}).") from stop
        finally:
            self._lock.release()


def decide(agent: Agent, view: View) -> Decision:
    """Ask for a move. Its probabilities are taken now: later, or a copy, might answer otherwise."""
    if len(view.legal_actions) == 1 or not agent.has_policy:
        action = agent.act(view)
        return Decision(action, certain(view, action))
    chances = {}
    with suppress(AgentError):  # that need not stop the match, and a replay reports it
        chances = agent.probabilities(view)
    return Decision(agent.act(view), chances)
