"""A spinner's arms and the scores of Fives, as text, in a transcript and in the picture."""

import math

import pytest

from dominoes_env.render.picture import SHORTEST_REACH, pinwheel
from dominoes_training.arena.playback import replay, transcript
from tests.web.arranged import dealt, finished, four_ends, until
from tests.web.geometry import check_arms, spinner_tables


def test_the_pictures_arms_wind_without_crossing():
    for view in spinner_tables():
        for reach in (SHORTEST_REACH, 12.3, 25):
            placed = pinwheel(view.line, view.arms, view.spinner, reach)
            check_arms(view, placed, (-reach, -math.inf, reach, math.inf))


def test_the_text_has_the_arms_the_ends_and_the_count():
    game = four_ends().game
    game.step(max(game.legal_actions()))
    assert str(game).splitlines()[1:5] == [
        "line  [0|5] [5|5] [5|2] [2|3]",
        "up    -",
        "down  [5|3]",
        "ends  left 0, right 3, up 5, down 3; spinner 5-5; count 6",
    ]


def test_the_text_has_the_last_plays_score():
    game = dealt("55 11", "05 12", preset="fives-2p").game
    game.step(game.legal_actions()[0])
    assert str(game).endswith("last: seat 0, 5-5 left, scores 10")


def lines_of(match):
    record = until(match, lambda match: match.over).record()
    return list(transcript(record, replay(record)))


@pytest.mark.parametrize(
    ("target", "ending"),
    [
        (10, ["scores 10", "Seat 0 reaches the target in play. Scores: 10, 0."]),
        (
            20,
            [
                "scores 10",
                "Domino: seat 0 scores 10. Scores: 20, 0.",
                "Pips: 8 (seat 1) = 8, rounded to 10 points.",
            ],
        ),
    ],
)
def test_a_transcript_has_scores_in_play_and_the_sum(target, ending):
    lines = lines_of(dealt("55", "26", preset="fives-2p", target_score=target))
    assert [line.strip() for line in lines[-1 - len(ending) : -1]] == ending


def test_a_transcripts_columns_hold_four_ends():
    lines = lines_of(finished("fives-2p", target=100))
    column = next(line for line in lines if "from the hand" in line).index("action")
    moves = [line for line in lines if line[:6].strip().isdigit()]
    assert {len(line[14:column].split()) for line in moves} == {1, 2, 4}
    assert all(line[column - 1] == " " != line[column] for line in moves)
