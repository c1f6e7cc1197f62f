"""A language model as an agent. Without --model, a mock stands in that sometimes talks nonsense."""

import argparse
import random
import re

from dominoes_env import View
from dominoes_training import evaluate

REQUEST = "Which move do you play? End your reply with 'Final answer:' and one of the legal moves."


class TextAgent:
    skip_forced = True  # no call of the model for a draw, a pass or an only-move

    def __init__(self, model, name):
        self.model, self.name, self.calls = model, name, 0

    def act(self, view: View) -> int:
        self.calls += 1
        reply = self.model(f"{view.describe()}\n\n{REQUEST}")
        return view.read_move(reply)  # or raises IllegalMove


def mock_model(seed=0):
    rng = random.Random(seed)

    def reply(prompt):
        last_legal_move = re.findall(r"\d-\d \w+", prompt)[-1]
        return "Good game!" if rng.random() < 0.1 else f"Final answer: {last_legal_move}."

    return reply


def real_model(name):
    from transformers import pipeline

    chat = pipeline("text-generation", name, max_new_tokens=16, do_sample=False)

    def reply(prompt):
        # A small model begins an essay unless its answer is begun for it.
        begun = {"role": "assistant", "content": "Final answer:"}
        turns = [{"role": "user", "content": prompt}, begun]
        return chat(turns)[0]["generated_text"][-1]["content"]

    return reply


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="a chat model for transformers: its name, or a folder")
    parser.add_argument("--matches", type=int, default=20)
    args = parser.parse_args()

    agent = TextAgent(real_model(args.model) if args.model else mock_model(), args.model or "mock")
    [result] = evaluate(agent, "casual", matches=args.matches, on_illegal="random").results
    print(
        f"{result.agent} wins {result.win_rate:.0%} of {result.matches} matches against Casual. "
        f"{result.illegal_moves} of its {agent.calls} answers were replaced by random moves."
    )
