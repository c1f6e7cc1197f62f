"""The compiled loop that steps many episodes of one learner against bots."""

from typing import Annotated, Protocol

from dominoes_agents.bots.seats import Bots, Packed, play_on, seat_lineup, unpacked
from dominoes_env.engine import Action, Seat
from dominoes_env.engine.episode import Episode, begin, forfeit, run
from dominoes_env.engine.observation import write_observation
from dominoes_env.engine.play import play
from dominoes_env.engine.state import MAX_SEATS
from dominoes_env.engine.table import NO_ACTION, same_side
from dominoes_env.jit.dtypes import Array, dtype_of
from dominoes_env.jit.intrinsics import natural
from dominoes_env.jit.kernel import inline, kernel, splice
from dominoes_env.jit.streams import Key, Stream, derive

# A slot is dealt and played up to the learner's first turn (OPENING), waits for an action
# (READY) and is played up to the next (STEPPING). ENDED waits for a reset.
UNDEALT, OPENING, READY, STEPPING, ENDED = range(5)
TERMINATED, TRUNCATED, WON, ROUND_ENDED, ILLEGAL = FLAGS = range(5)  # the rows of `flags`
_BOTS = int(Stream.BOTS)


class Slot(Protocol):
    phase: int
    answer: Action  # an action from Python, yet to be played
    fixed_seat: Seat  # or NOBODY
    learner: Seat
    key: Key  # for the bots' random numbers
    steps: int  # that the learner has taken in this episode
    step_limit: int
    use_decks: bool
    forfeits: bool  # whether an illegal action ends the episode
    seating: Annotated[Array, "i8", MAX_SEATS]
    episode: Episode


SLOT = dtype_of(Slot)


@splice
def _deal(slot: Slot, decks: Array, lineups: Array, chances: Array) -> None:
    state = slot.episode.state
    begin(slot.episode, decks[: len(decks) if slot.use_decks else 0])
    slot.learner = seat_lineup(
        state.table, state.key, slot.fixed_seat, lineups, chances, slot.seating
    )
    slot.key = derive(state.key, _BOTS)
    slot.phase, slot.answer, slot.use_decks = OPENING, NO_ACTION, False
    slot.steps = 0


@splice
def _take_turns(episode: Episode, players: tuple[Slot, Bots]) -> bool:
    slot, bots = players
    play_on(episode.state, slot.seating, slot.key, bots)
    return episode.state.table.over


@splice
def _reach_learner(slot: Slot, decks: Array, bots: Bots) -> bool:
    """Play to the learner's turn or the end, or return False if Python must ask an opponent."""
    episode = slot.episode
    if slot.answer != NO_ACTION:
        play(episode.state, slot.answer)
        slot.answer = NO_ACTION
    run(episode, decks, _take_turns, (slot, bots))
    return episode.done or episode.state.table.turn == slot.learner


@inline
def _accept(slot: Slot, action: Action, illegal: bool) -> None:
    if slot.phase == ENDED:
        slot.phase = UNDEALT
        return
    slot.phase = STEPPING
    slot.steps += 1
    if illegal and slot.forfeits:
        forfeit(slot.episode, slot.learner)
    elif not slot.episode.done:
        slot.answer = action


@inline
def _report(slot: Slot, i: int, rewards: Array, flags: Array) -> None:
    episode, table = slot.episode, slot.episode.state.table
    rewards[i], episode.rewards[natural(slot.learner)] = episode.rewards[natural(slot.learner)], 0.0
    flags[ROUND_ENDED, i], episode.round_ended = episode.round_ended, False
    flags[TERMINATED, i], flags[TRUNCATED, i] = episode.done, slot.steps >= slot.step_limit
    if episode.done and not (flags[ILLEGAL, i] and slot.forfeits):
        flags[WON, i] = same_side(table, table.round_winner, slot.learner)


@kernel
def advance_slots(
    start: int,
    stop: int,
    slots: Array,
    actions: Array,
    decks: Array,
    lineups: Array,
    chances: Array,
    packed: Packed,
    encoder: int,
    listed: Array,
    vectors: Array,
    masks: Array,
    rewards: Array,
    flags: Array,
    final_vectors: Array,
    final_masks: Array,
) -> int:
    """Take `actions`, if there are any, and play each slot on to its learner's next turn.

    Given `final_vectors`, an episode that ends is followed by the next at once. Returns how many
    slots wait for an opponent in Python. Call it again, without actions, once they have answers.
    """
    waiting = 0
    for i in range(natural(start), stop):
        slot = slots[i]
        state = slot.episode.state
        if len(actions):
            _accept(slot, actions[i], flags[ILLEGAL, i])
        while slot.phase != READY and slot.phase != ENDED:
            if slot.phase == UNDEALT:
                _deal(slot, decks, lineups, chances)
            if not _reach_learner(slot, decks, unpacked(packed)):
                waiting += 1
                break
            ended = False
            if slot.phase == STEPPING:
                _report(slot, i, rewards, flags)
                ended = flags[TERMINATED, i] or flags[TRUNCATED, i]
            restart = ended and len(final_vectors) > 0
            slot.phase = UNDEALT if restart else ENDED if ended else READY
            hand = state.hands[natural(slot.learner)]
            vector = final_vectors[i] if restart else vectors[i]
            mask = final_masks[i] if restart else masks[i]
            write_observation(encoder, state.table, slot.learner, hand, vector, mask, listed[i])
    return waiting
