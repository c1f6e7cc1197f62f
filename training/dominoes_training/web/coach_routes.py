"""The routes of the review and of the analysis board. docs/table.md lists them."""

import asyncio
from weakref import WeakKeyDictionary

from fastapi import APIRouter

from dominoes_training.analysis.advice import advise
from dominoes_training.web.background import Background
from dominoes_training.web.coach import ReviewInProgress, advice_reply
from dominoes_training.web.entered import EnteredRound, entry_frame
from dominoes_training.web.frames import Json
from dominoes_training.web.lobby import Lobby
from dominoes_training.web.match import Conflict, LiveMatch


def coach_routes(lobby: Lobby, background: Background) -> APIRouter:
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
        review = await review_of(match_id)
        async with reviewing.setdefault(review, asyncio.Lock()):  # no choice is judged twice
            review.keep(await background.run(review.next_slice))
        return review.reply()

    @router.get("/matches/{match_id}/choices/{number}")
    async def choice(match_id: str, number: int) -> Json:
        review = await review_of(match_id)
        return await background.run(lambda: review.choice(number))

    @router.post("/analysis/frame")
    async def frame(entered: EnteredRound) -> Json:
        return await background.run(lambda: entry_frame(entered.view(games)))

    @router.post("/analysis/advice")
    async def advice(entered: EnteredRound) -> Json:
        return await background.run(lambda: advice_reply(advise(entered.view(games))))

    return router
