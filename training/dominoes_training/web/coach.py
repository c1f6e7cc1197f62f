"""Advice and reviews as the page shows them."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import asdict
from weakref import WeakKeyDictionary

from fastapi import APIRouter

from dominoes_env import InputError
from dominoes_training.advice.advice import Advice, advise
from dominoes_training.advice.judging import JudgedMove, dilemmas, judge
from dominoes_training.advice.reviews import REVIEW_BUDGET, ReviewedMatch, seat_loss
from dominoes_training.web.background import Background
from dominoes_training.web.entered import EnteredRound
from dominoes_training.web.frames import Json, move, seen_frame, weighed
from dominoes_training.web.games import borrows_weights
from dominoes_training.web.lobby import Lobby
from dominoes_training.web.match import Conflict, LiveMatch

SLICE_SECONDS = 0.25


def advice_reply(advice: Advice) -> Json:
    """Seats are counted from the one that is advised, as in its frame."""
    view = advice.view
    options = [
        weighed(each, each.action)
        | {"same": [a for a in view.legal_actions if advice.candidate(a) is each]}
        for each in advice.moves
    ]
    holders = [
        {
            "seat": (seat - view.seat) % view.rules.players,
            "tiles": [{"tile": tile, "value": each} for tile, each in chances.items() if each],
        }
        for seat, chances in advice.holders.items()
    ]
    return {"options": options, "holders": holders, "budget": advice.budget}


class ReviewInProgress:
    """The review of a finished match. It goes on a slice at a time, for as long as a page asks."""

    def __init__(self, match: LiveMatch) -> None:
        record = match.record()
        self._players, self._match = match.players, ReviewedMatch.of(record)
        self._dilemmas = list(dilemmas(record))
        self._judged: list[JudgedMove] = []

    def next_slice(self) -> list[JudgedMove]:
        """Judge some more choices, and keep none of them. It is slow."""
        found, deadline = [], time.monotonic() + SLICE_SECONDS
        for dilemma in self._dilemmas[len(self._judged) :]:
            found.append(judge(dilemma, REVIEW_BUDGET)[0])
            if time.monotonic() >= deadline:
                break
        return found

    def keep(self, judged: Sequence[JudgedMove]) -> None:
        """Add what `next_slice` gave."""
        self._judged += judged

    def reply(self) -> Json:
        """How far it has come, and the review once it is done."""
        done, total = len(self._judged), len(self._dilemmas)
        review = self._review() if done == total else None
        return {"done": done, "total": total, "budget": REVIEW_BUDGET, "review": review}

    def choice(self, number: int) -> Json:
        """One choice as its seat saw it, with the advice on it. It is slow."""
        if not 0 <= number < len(self._dilemmas):
            raise InputError(f"This match has {len(self._dilemmas)} choices, counted from 0.")
        dilemma = self._dilemmas[number]
        judged, advice = judge(dilemma, REVIEW_BUDGET)
        return {
            **seen_frame(dilemma.view, self._players),
            "position": self._position(judged),
            "next": move(dilemma.action),
            "advice": advice_reply(advice),
        }

    def _position(self, judged: JudgedMove) -> int:
        """Its number in a replay, where each round's end is a position too."""
        return self._match.starts[judged.round] + judged.round + judged.move

    def _review(self) -> Json:
        match, judged = self._match, self._judged
        losses = (seat_loss(seat, judged) for seat in range(match.rules.players))
        sides = match.rules.sides
        return {
            "starts": [start + number for number, start in enumerate(match.starts)],
            "borrowed": borrows_weights(match.rules),
            "seats": [
                {
                    "label": player.label,
                    "detail": player.detail,
                    "score": match.scores[loss.seat],
                    "side": loss.seat % sides,
                    "won": None
                    if match.winner is None
                    else (match.winner - loss.seat) % sides == 0,
                    "choices": loss.choices,
                    "mean_loss": loss.mean_loss,
                    "worst": [judged.index(each) for each in loss.worst],
                }
                for player, loss in zip(self._players, losses, strict=True)
            ],
            "moves": [
                asdict(each) | {"position": self._position(each), "played": move(each.action)}
                for each in judged
            ],
        }


def coach_routes(lobby: Lobby, background: Background) -> APIRouter:
    """The routes of reviews and of the analysis board."""
    router, games = APIRouter(prefix="/api"), lobby.roster.games
    reviews: WeakKeyDictionary[LiveMatch, ReviewInProgress] = WeakKeyDictionary()
    reviewing: WeakKeyDictionary[ReviewInProgress, asyncio.Lock] = WeakKeyDictionary()

    async def review_of(match_id: str) -> ReviewInProgress:
        match = lobby.find(match_id)
        if not match.over:
            raise Conflict("A match can be reviewed when it is over.")
        if match not in reviews:
            reviews.setdefault(match, await background.run(lambda: ReviewInProgress(match)))
        return reviews[match]

    @router.post("/matches/{match_id}/review")
    async def review_on(match_id: str) -> Json:
        """Work on the review for a moment, and say how many choices are `done` of the `total`.

        When all are done, the reply also has the `review`.
        """
        review = await review_of(match_id)
        async with reviewing.setdefault(review, asyncio.Lock()):  # no choice is judged twice
            review.keep(await background.run(review.next_slice))
        return review.reply()

    @router.get("/matches/{match_id}/choices/{number}")
    async def choice(match_id: str, number: int) -> Json:
        """The frame of real choice `number`, counted from 0, with the `next` move and the `advice`.

        Seats are counted from the mover's.
        """
        review = await review_of(match_id)
        return await background.run(lambda: review.choice(number))

    @router.post("/analysis/frame")
    async def frame(entered: EnteredRound) -> Json:
        """The frame of an `EnteredRound`.

        It has all that can be entered next in `legal`, or else the round's `ending`.
        """
        return await background.run(lambda: entered.frame(entered.rules(games)))

    @router.post("/analysis/advice")
    async def advice(entered: EnteredRound) -> Json:
        """The person's moves in an `EnteredRound` as `options`, and the unseen tiles' `holders`."""
        rules = entered.rules(games)
        return await background.run(lambda: advice_reply(advise(entered.view(rules))))

    return router
