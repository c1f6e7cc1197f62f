"""What a language model is told, and how its replies are read."""

import runpy
from pathlib import Path

import pytest

from dominoes_env import IllegalMove, MalformedAction, Rules, View, action_name

HAND, MOVES = "3-5 6-1 4-3 2-2 0-0 1-0", "6-6, 6-3"
VIEW = View.from_moves("classic-duel", HAND, MOVES)
THOUGHTS = "The ends are 3 and 6. I could play 1-6 right, but that gives up my six."
OPTIONS = "My options:\n\n1. **1-6 right**: not good.\n2. **3-4 left**: fine.\n3. 3-5 left\n\n"

# Each of these chooses 3-5 left, alone or after any reasoning.
STATED = [
    "I play 3-5 left.",
    "I'll play **3-5 left**!",
    "I\N{RIGHT SINGLE QUOTATION MARK}d go with 5-3 on the left.",
    "Therefore, I will play the [3|5] tile on the left end.",
    "I'm going to play 3\N{EN DASH}5 on the 3.",
    "So I choose `3-5 left`.",
    "Move: 3-5 left",
    "**My move:** 3-5 (left)",
    "Best move:\n\n**3-5 left**",
    "Action: 3-5 left",
    "seat 0: 3-5 left",
]
MARKED = [
    "Final Answer: 3-5 left",
    "**Final Answer:** 3-5 left",
    "**Final answer**: **3-5 left**.",
    "ANSWER: 3-5 LEFT",
    'The answer is "3-5 left".',
    "### Final Answer\n\n3-5 left",
    "Final answer:\r\n```\r\n3-5 left\r\n```",
    "As 1-6 right is not safe, my final answer is 3-5 left.",
    r"\boxed{3-5 left}",
    r"After weighing these I settle on $\boxed{\text{3-5 left}}$.",
    "**Final Answer**\n\n\\[\n\\boxed{3\\text{-}5 \\text{ left}}\n\\]",
    r"Final Answer: The final answer is $\boxed{3-5\ \mathrm{left}}$. I hope it is correct.",
    r"1-6 right is not good, so I play \boxed{3-5 left}",
    r"<answer>\boxed{3-5 left}</answer>",
    "<answer>I play 3-5 left.</answer>",
    "<answer>\n3-5 left\n</answer>",
    '{"move": "3-5 left"}',
    '```json\n{\n  "reason": "It is not 1-6.",\n  "move": "3-5 left"\n}\n```',
    '{"move": "3-5 left", "reason": "It sheds 8 pips."}',
]
# None of these chooses 1-6 right for certain.
UNCLEAR = [
    "Rejected: 1-6 right",
    "Never play 1-6 right.",
    "Nobody plays 1-6 right.",
    "I won't play 1-6 right.",
    "Don't play 1-6 right!",
    "I will not\nplay 1-6 right.",
    "I could play 1-6 right.",
    "I was going to play 1-6 right.",
    "Should I play 1-6 right?",
    "1-6 right??",
    "~~1-6 right~~",
    "1-6 right is a blunder.",
    "1-6 right or 3-5 left",
    "3-5 left, 1-6 right",
    "I play 3-5 left rather than 1-6 right.",
    "I play 3-5 left, not 1-6 right.",
    "I play 3-5 left. Then I play 1-6 right.",
    "I play 3-5 left. Next turn, I will play 1-6 right.",
    "If I were careless, I would play 1-6 right.",
    "I play 1-6 right. That loses my six, so forget it.",
    "I play 1-6 right, or so you hoped.",
    "seat 1: 1-6 right",
    "Worst move: 1-6 right",
    "Wrong answer: 1-6 right",
    "A tempting answer is 1-6 right.",
    "The answer is not 1-6 right.",
    "Is the answer 1-6 right?",
    "Moves to avoid:\n\n1-6 right",
    "### Rejected\n\n1-6 right",
    "### Rejected\nMove: 1-6 right",
    "If they have no six, the answer is 1-6 right.",
    "### Worst move\n**1-6 right**",
    "Which move must I avoid?\n1-6 right",
    "Options:\n3-5 left\n1-6 right",
    "I have two options.\n3-5 left.\n1-6 right.",
    "I ruled out one move.\n* 1-6 right",
    "1. Play 3-5 left.\n2. Play 1-6 right.",
    "Here is what I refuse to play. 1-6 right.",
    r"It would be wrong to write \boxed{1-6 right}.",
    r"\boxed{1-6 right} is what a beginner plays.",
    r"Either \boxed{3-5 left} or \boxed{1-6 right}",
    "Answer: 1-6 right. No, wait.",
    "Answer: 1-6 right\nHmm, that doesn't work.",
    "Answer: 1-6 right\nOn reflection 3-5 is stronger.",
    "Answer: 1-6 right\nFinal answer: I resign",
    "Final answer: 1-6 right or 3-5 left",
    "<think>I play 1-6 right.",
    "<think>Answer: 1-6 right</think>Good game!",
    "",
]


def read(reply):
    try:
        return action_name(VIEW.read_move(reply))
    except MalformedAction:
        return None


@pytest.mark.parametrize("choice", STATED + MARKED)
def test_a_reply_gives_the_move_that_it_ends_on(choice):
    earlier = ["", f"{THOUGHTS}\n\n", OPTIONS, "Answer: 1-6 right\nNo, wait.\n"]
    earlier += [] if choice.startswith("#") else [f"{THOUGHTS} "]
    earlier += [f"<think>{THOUGHTS}</think>\n", f"{THOUGHTS}\n" * 300]
    assert [read(text + choice) for text in earlier] == ["3-5 left"] * len(earlier)


@pytest.mark.parametrize("choice", MARKED)
def test_a_marked_answer_may_be_explained_but_not_taken_back(choice):
    assert read(f"{choice}\n\nThis keeps my six, and may force a draw. Good luck!") == "3-5 left"
    assert read(f"{choice}\n\nActually, that is too risky.") is None
    with pytest.raises(IllegalMove, match="5-6 is not in its hand"):
        VIEW.read_move(f"I play 1-6 right.\n{choice.replace('3', '6')}")


@pytest.mark.parametrize(
    "reply",
    ["3-5", "53", "(3, 5)", "three-five on 3", "- 3-5 l", "1. 3-5 left", "Play 3-5 left.",
     f"{THOUGHTS}\n\n**3-5 left**", f"{THOUGHTS} The best move is 3-5 left."],
)  # fmt: skip
def test_a_move_needs_no_words_where_it_stands_apart(reply):
    assert read(reply) == "3-5 left"


@pytest.mark.parametrize("reply", UNCLEAR)
def test_a_move_that_may_be_rejected_is_never_played(reply):
    assert (read(reply), read(f"{THOUGHTS}\n\n{reply}")) == (None, None)


def test_the_example_plays_what_its_model_chooses():
    agent = runpy.run_path(Path(__file__).parents[2] / "examples/text_agent.py")["TextAgent"]
    assert action_name(agent(lambda _: f"{THOUGHTS} I play 3-5 left.", "").act(VIEW)) == "3-5 left"


@pytest.mark.parametrize("scoring", ["rounds", "fives"])
@pytest.mark.parametrize("spinner", [False, True])
def test_a_description_says_how_the_ends_count_where_they_do(scoring, spinner):
    text = View.from_moves(Rules(scoring=scoring, spinner=spinner), HAND, MOVES).describe()
    fives = scoring == "fives"
    assert ("a double at an end counts both halves" in text) == fives
    assert ("in the middle of a round" in text) == fives
    assert ("the ends up and down open" in text) == spinner
    assert ("Up and down count nothing" in text) == (fives and spinner)
