"""Hold many views at once, for agents that decide in batches."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import overload

import numpy as np

from dominoes_env.checks.errors import InputError, brief
from dominoes_env.engine.entry import PADDING, take_sights, write_history
from dominoes_env.engine.state import SIGHT
from dominoes_env.engine.table import NO_ACTION
from dominoes_env.game import View
from dominoes_env.jit.dtypes import Array, OwnsArrays
from dominoes_env.layout import Layout, as_encoding, legal_masks, listed_actions, observe
from dominoes_env.positions.view import sights_of
from dominoes_env.rules import Rules


class Views(OwnsArrays, Sequence[View]):
    """This sequence of `View` also has their contents as arrays, with a row for each.

    A batch's `views()` gives one, and so does the arena when it asks an agent. An array, like a
    single view, is made only when it is asked for. `observations` and `masks` are in the batch's
    `encoding`, and all else has plain action ids.
    """

    def __init__(self, rules: Rules, sights: Array, encoding: str = "plain") -> None:
        self.rules, self._sights, self.encoding = rules, sights, as_encoding(encoding)

    @classmethod
    def of(cls, views: Iterable[View], encoding: str = "plain") -> "Views":
        """Make a batch of `views` in `encoding`. Views with unlike rules are an `InputError`."""
        if isinstance(views, Views):
            same = views.encoding == as_encoding(encoding)
            return views if same else cls(views.rules, views._sights, encoding)
        listed = list(views) if isinstance(views, Iterable) else []
        if not listed or not all(isinstance(view, View) for view in listed):
            raise InputError(f"Expected a list of one or more Views, not {brief(views)}.")
        if any(view.rules != listed[0].rules for view in listed):
            raise InputError("The views of a batch must share their rules.")
        return cls(listed[0].rules, np.concatenate([sights_of(view) for view in listed]), encoding)

    def __len__(self) -> int:
        return len(self._sights)

    @overload
    def __getitem__(self, index: int) -> View: ...

    @overload
    def __getitem__(self, index: "slice | Array") -> "Views": ...

    def __getitem__(self, index: "int | slice | Array") -> "View | Views":
        rows = range(len(self))
        if isinstance(index, int | np.integer):
            return View(self.rules, self._sights[rows[index] :][:1])
        sights = np.ascontiguousarray(self._sights[index]).reshape(-1)
        return Views(self.rules, sights, self.encoding)

    @cached_property
    def layout(self) -> Layout:
        """Return the `Layout` of `observations` and `masks`."""
        return Layout(self.rules, self.encoding)

    @cached_property
    def observations(self) -> Array:
        """Return each view's observation vector, as float32 of shape (views, `Layout.size`)."""
        return observe(self._sights, self.layout)[0]

    @cached_property
    def masks(self) -> Array:
        """Return each view's action mask, as int8 of shape (views, actions)."""
        return legal_masks(self._sights, self.rules, self.encoding)

    def plain_actions(self, actions: Array) -> Array:
        """Turn `actions`, one for each view, into plain ids. One that is not listed becomes -1."""
        if self.encoding == "plain":
            return actions
        listed = listed_actions(self._sights, self.rules)
        chosen = np.arange(listed.shape[1]) == np.reshape(actions, (len(self), 1))
        ids: Array = listed.max(1, where=chosen, initial=NO_ACTION)
        return ids

    def plain_probabilities(self, rows: Array) -> Array:
        """Order `rows` of probabilities, one for each view, by plain id. Drop unlisted moves."""
        if self.encoding == "plain":
            return rows
        listed = listed_actions(self._sights, self.rules)
        where = np.nonzero(listed != NO_ACTION)
        plain = np.zeros((len(self), self.rules.num_actions))
        plain[where[0], listed[where]] = np.asarray(rows)[where]
        return plain

    @property
    def seats(self) -> Array:
        """Return the seat whose view each one is."""
        return self._sights["seat"].copy()

    @cached_property
    def history(self) -> Array:
        """Return each round's action ids, padded with -1 to (views, `rules.longest_round`)."""
        return histories(self._sights["table"], self.rules, of_seats=False)

    @cached_property
    def history_seats(self) -> Array:
        """Return the seat that took each action of `history`, padded alike."""
        return histories(self._sights["table"], self.rules, of_seats=True)

    def __repr__(self) -> str:
        return f"<{len(self):,} views of {self.rules.name} games>"


def all_sights(views: Views) -> Array:
    return views._sights


def on_turn(sights: Array) -> Array:
    """Mark the sights whose seat has a move to make."""
    moving: Array = (sights["seat"] == sights["table"]["turn"]) & ~sights["table"]["over"]
    return moving


def sights_in(states: Array, rows: Array, seats: Array) -> Array:
    """Return what `seats[i]` sees of `states[rows[i]]`, for each `i`."""
    sights = np.zeros(len(rows), SIGHT)
    take_sights(states, rows, np.ascontiguousarray(seats), sights)
    return sights


def histories(tables: Array, rules: Rules, *, of_seats: bool) -> Array:
    out = np.full((len(tables), rules.longest_round), PADDING, np.int32)
    write_history(tables, of_seats, out)
    return out
