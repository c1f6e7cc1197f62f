"""Find the move that a language model's reply chooses.

A choice is a sentence with one move, and before it only words that can neither reject nor suppose.
"""

import re
from typing import Any

from dominoes_env.checks.errors import IllegalMove, MalformedAction, brief
from dominoes_env.positions.typed import MAX_CHARACTERS, TypedMove, one_move, typed_action
from dominoes_env.positions.view import BareView

_BOX = "\N{BALLOT BOX WITH CHECK}"  # stands for the markup that opens an answer
# Each piece of Markdown, LaTeX, XML or JSON is replaced by its plain form, in this order.
_MARKUP = {
    r"(?s)<think>.*": "",  # thoughts that were cut off
    r"\s*\n\s*": "\n",
    r"\A\s*(?:[-*\u2022]|1[.)]) ": "",
    r"(?m)^\* ": "- ",  # an entry in a list is no choice
    r'\\boxed|<answer>|"(?:move|action|answer)" ?:': f" {_BOX} ",
    rf'</answer>|", (?=[{_BOX}" ])': ".\n",
    r"\\(?:text|math)\w*|\\[\[\]() ,;]|```\w*|(?m:^[#>]+)|[*_`${}\"'\u2018-\u201f]": " ",
    r"\b(?:tile|domino)\b": " ",
    r"[^\S\n]+": " ",
    rf"(:|{_BOX}|\b(?:answer|move|is)\b(?=\s*[\d\[{_BOX}]))\s*": r"\1 ",  # these join two lines
}
_BETWEEN_SENTENCES = re.compile(r"(?<=\n)|(?<=[.!?])(?<!\n\d\.) (?!\n)")
_WORDS = (
    "so|therefore|thus|ok|okay|sure|i|ll|d|m|am|will|would|should|let|s|going|to|play|playing|"
    "choose|pick|go|with|my|the|final|best|chosen|move|choice|action|answer|is|be"
)
_TILE = re.compile(r"\d ?[^\w\s.,] ?\d")
_DOUBT = re.compile(
    r"\?|\b(?:no|not|\w+n t|never|cannot|but|if|wait|actually|however|instead|rather|scratch|oops|"
    r"avoid|reject\w*|wrong|bad|worst|illegal|mistake|blunder|correction|second thoughts?|answer)\b"
)


def chosen_action(view: BareView, reply: Any) -> int:
    """Return the legal action that `reply` chooses for the seat of `view`."""
    if not view.legal_actions:
        raise IllegalMove(f"Seat {view.seat} has no move: it is not on turn, or play is over.")
    if not isinstance(reply, str) or not (move := _choice(reply, view.seat)):
        raise MalformedAction(
            f"No clear choice of one move can be read in {brief(reply)}. Write a move as 6-4 left, "
            "6-4 on 6, pass or draw, and end a longer reply as in 'Final answer: 6-4 left'."
        )
    return typed_action(view, move)


def _choice(reply: str, seat: int) -> TypedMove | None:
    text = reply.rpartition("</think>")[2][-MAX_CHARACTERS:].lower()
    for form, plain in _MARKUP.items():
        text = re.sub(form, plain, text)
    sentences = [each.strip(" ") for each in _BETWEEN_SENTENCES.split(text) if each.strip(" .\n")]
    words = rf"(?:(?:{_WORDS}|seat {seat}(?: plays)?)\b[ ,:]*)*"
    # A marked answer may follow another clause, and any words may lead up to a box.
    clause = rf"(?:(?!if\b)[^{_BOX}]*, )?"
    mark = rf"{clause}(?:(?P<aside>[^{_BOX}]*){_BOX}[ {_BOX}]*|(?={words}answer))"
    later = ""
    while sentences:
        sentence = sentences.pop().strip()
        lead = re.match(rf"(?P<mark>{mark})?{words}", sentence)
        assert lead
        if "?" not in sentence and (move := one_move(sentence[lead.end() :])):
            if lead["mark"] is None:
                before = sentences[-1] if sentences else ".\n"
                return move if not later and _stands_apart(lead[0], before) else None
            aside = (lead["aside"] or "").replace("answer", "")
            return None if _DOUBT.search(f"{aside} {later}") or _TILE.search(later) else move
        later = f"{sentence} {later}"
    return None


def _stands_apart(lead: str, before: str) -> bool:
    """Say whether a move is stated on its own, and not in a list or under a heading."""
    if not lead:
        return bool(re.search(r"[.!] ?\n", before)) and not one_move(before.strip())
    speaks_for_itself = re.search(r"\bi\b|:", lead) and not _DOUBT.search(before)
    return before.strip().endswith((".", "!")) or bool(speaks_for_itself)
