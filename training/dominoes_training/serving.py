"""Answering the questions of the protocol in docs/programs.md with any agent."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import chain
from typing import Any

from dominoes_agents.loaders.lines import MAX_LINE_BYTES, read_line, view_of
from dominoes_agents.loaders.specs import describe, load
from dominoes_env import InputError, Rules, View, action_name
from dominoes_env.checks.errors import brief
from dominoes_env.rules import DEFAULT_RULES, RulesSpec

_MOST_RULES = 16  # for which the agent stays loaded


class Server:
    """A server that answers with the agent `spec`, loaded for the rules that each question names.

    It loads the agent at once for `rules`, or else for its own or the default ones, and raises
    `InputError` if that fails. `seed` and `sample` are as for `load`.
    """

    def __init__(
        self, spec: str, rules: "RulesSpec | None", seed: int, *, sample: bool | None
    ) -> None:
        source = describe(spec)
        self._agent = lru_cache(_MOST_RULES)(partial(load, source, seed=seed, sample=sample))
        first = self._agent(Rules.resolve(rules or source.rules or DEFAULT_RULES))
        # With a slow agent, no answer should wait for those after it.
        self._together = first.compiled or first.about.batched

    def answers(self, chunks: Iterable[bytes]) -> Iterator[str]:
        """Answer each line that is not blank, in order. A chunk may be asked as one batch."""
        unfinished = b""
        for chunk in chain(chunks, [b"\n"]):
            *lines, unfinished = (unfinished + chunk).split(b"\n")
            unfinished = unfinished[: MAX_LINE_BYTES + 1]  # enough for it to be refused
            for batch in [lines] if self._together else [[line] for line in lines]:
                yield "".join(f"{json.dumps(each)}\n" for each in self._batch(batch))

    def _batch(self, lines: list[bytes]) -> list[dict[str, Any]]:
        answers: list[dict[str, Any]] = []
        by_rules: dict[Rules, list[tuple[dict[str, Any], View]]] = defaultdict(list)
        for line in filter(bytes.strip, lines):
            answer: dict[str, Any] = {"id": None}
            answers.append(answer)
            try:
                question = read_line(line)
                answer["id"] = _id_of(question)
                view = view_of(question)
                by_rules[view.rules].append((answer, view))
            except InputError as error:
                answer["error"] = str(error)
        for rules, asked in by_rules.items():
            self._fill_in(rules, asked)
        return answers

    def _fill_in(self, rules: Rules, asked: list[tuple[dict[str, Any], View]]) -> None:
        views = [view for _, view in asked]
        try:
            agent = self._agent(rules)
            policy = agent.probabilities_batch(views).tolist() if agent.has_policy else None
            actions = agent.act_batch(views).tolist()
        except InputError as error:
            if len(asked) == 1:
                asked[0][0]["error"] = str(error)
            else:  # one question's fault must not spoil the others
                for one in asked:
                    self._fill_in(rules, [one])
            return
        for index, ((answer, view), action) in enumerate(zip(asked, actions, strict=True)):
            answer |= {"action": action, "move": action_name(action)}
            if policy:
                answer["probabilities"] = {a: policy[index][a] for a in view.legal_actions}


def _id_of(question: dict[str, Any]) -> object:
    given = question.get("id")
    if not isinstance(given, str | int | None):
        raise InputError(f"id must be a whole number or a text, not {brief(given)}.")
    return given
