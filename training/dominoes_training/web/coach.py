"""Give the page advice, reviews, and the move probabilities that a replay shows."""

import asyncio
import time
from dataclasses import asdict
from weakref import WeakKeyDictionary

from fastapi import APIRouter

from dominoes_agents.bots.agent import certain
from dominoes_env import InputError
from dominoes_training.advice.advice import Advice, advise
from dominoes_training.advice.reviews import (
    REVIEW_BUDGET,
    JudgedMove,
    ReviewedMatch,
    judge,
    recorded_choices,
    seat_loss,
)
from dominoes_training.web.background import Background
from dominoes_training.web.entered import EnteredRound
from dominoes_training.web.frames import Json, every_move, move, seen_frame, with_figures
from dominoes_training.web.lobby import Lobby
from dominoes_training.web.match import LiveMatch, Position
from dominoes_training.web.refusals import Conflict
from dominoes_training.web.roster import Roster

SLICE_SECONDS = 0.25  # how long one request works on a review


def advice_reply(advice: Advice) -> Json:
    """Return `advice` as JSON. As in a frame, seats are counted from the advised seat."""
    view = advice.view
    options = [
        with_figures(each, each.action)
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


def opinion(roster: Roster, match: LiveMatch, position: Position, agent_id: str | None) -> Json:
    """Return the move probabilities of `agent_id`, or else of the mover, or else of Master.

    The title says whether they were recorded during the match or asked for just now.
    """
    game, played = position.game, position.next_action
    view, player = game.view(game.turn), match.players[game.turn]
    mover = roster.named(player.name, player.detail)
    entry = roster.entry(agent_id) if agent_id else mover or roster.entry("master")

    def answer(chances: dict[int, float], verb: str) -> Json:
        best_first = sorted(chances, key=lambda action: (-chances[action], action))
        options = [move(action) | {"value": float(chances[action])} for action in best_first]
        shown = {"label": entry.label, "title": f"How {entry.label} {verb}", "options": options}
        if agent_id == "search" and view.legal_actions:
            shown["win_chances"] = every_move(advise(view))
        return shown

    if entry is mover and (kept := match.chances.get(position.number)):
        return answer(kept, "chose")
    verb = "would play today" if entry is mover else "would play"
    try:
        agent = roster.agent(entry, game.rules)
        with entry.lock().held(entry.label):
            if entry is mover and not agent_id and played is not None and not agent.has_policy:
                return answer(certain(view, played), "chose")
            return answer(agent.probabilities(view), verb)
    except InputError as error:  # the replay goes on without them
        return answer({}, verb) | {"error": str(error)}


class ReviewInProgress:
    """The review of a finished match, which advances by a short slice at each request."""

    def __init__(self, match: LiveMatch) -> None:
        record = match.record()
        self._players, self._match = match.players, ReviewedMatch.of(record)
        self._choices = list(recorded_choices(record))
        self.judged: list[JudgedMove] = []
        self.lock = asyncio.Lock()  # held while a slice is judged, so that none is judged twice

    def next_slice(self) -> list[JudgedMove]:
        """Judge choices for about `SLICE_SECONDS`. The caller adds the result to `judged`."""
        found, deadline = [], time.monotonic() + SLICE_SECONDS
        for choice in self._choices[len(self.judged) :]:
            found.append(judge(choice, REVIEW_BUDGET)[0])
            if time.monotonic() >= deadline:
                break
        return found

    def reply(self) -> Json:
        """Return the progress so far, and the review once every choice is judged."""
        done, total = len(self.judged), len(self._choices)
        review = self._review() if done == total else None
        return {"done": done, "total": total, "budget": REVIEW_BUDGET, "review": review}

    def choice(self, number: int) -> Json:
        """Return the frame of one choice as its seat saw it, with advice. This is slow."""
        if not 0 <= number < len(self._choices):
            raise InputError(f"This match has {len(self._choices)} choices, counted from 0.")
        choice = self._choices[number]
        judged, advice = judge(choice, REVIEW_BUDGET)
        return {
            **seen_frame(choice.view, self._players),
            "position": self._position(judged),
            "next": move(choice.action),
            "advice": advice_reply(advice),
        }

    def _position(self, judged: JudgedMove) -> int:
        """Return the move's position number in a replay, where each round's end counts too."""
        return self._match.starts[judged.round] + judged.round + judged.move

    def _review(self) -> Json:
        match, judged = self._match, self.judged
        losses = (seat_loss(seat, judged) for seat in range(match.rules.players))
        return {
            "starts": [start + number for number, start in enumerate(match.starts)],
            "seats": [
                {
                    "label": player.label,
                    "detail": player.detail,
                    "score": match.scores[loss.seat],
                    "side": loss.seat % match.rules.sides,
                    "won": match.won(loss.seat),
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
    """Build the routes for reviews and for the analysis board."""
    router, games = APIRouter(prefix="/api"), lobby.roster.games
    reviews: WeakKeyDictionary[LiveMatch, ReviewInProgress] = WeakKeyDictionary()

    async def review_of(match_id: str) -> ReviewInProgress:
        match = lobby.find(match_id)
        if not match.over:
            raise Conflict("A match can be reviewed when it is over.")
        if match not in reviews:
            reviews.setdefault(match, await background.run(lambda: ReviewInProgress(match)))
        return reviews[match]

    @router.post("/matches/{match_id}/review")
    async def continue_review(match_id: str) -> Json:
        """Work on the review for a moment, and say how many choices are `done` of the `total`.

        When all are done, the reply also has the `review`.
        """
        review = await review_of(match_id)
        async with review.lock:
            review.judged += await background.run(review.next_slice)
        return review.reply()

    @router.get("/matches/{match_id}/choices/{number}")
    async def choice(match_id: str, number: int) -> Json:
        """Return the frame of real choice `number`, with the `next` move and the `advice`.

        Choices are counted from 0, and seats are counted from the mover's.
        """
        review = await review_of(match_id)
        return await background.run(lambda: review.choice(number))

    @router.post("/analysis/frame")
    async def frame(entered: EnteredRound) -> Json:
        """Return the frame of an `EnteredRound`.

        Its `legal` lists all that can be entered next. After the round, it has an `ending` instead.
        """
        return await background.run(lambda: entered.frame(entered.rules(games)))

    @router.post("/analysis/advice")
    async def advice(entered: EnteredRound) -> Json:
        """Return the person's moves as `options`, and the likely `holders` of unseen tiles."""
        rules = entered.rules(games)
        return await background.run(lambda: advice_reply(advise(entered.view(rules))))

    return router
