"""A program that plays the last legal move, and has the fault that its first argument names."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

fault = sys.argv[1] if sys.argv[1:] else ""
if noted := os.environ.get("PIDS"):
    child = subprocess.Popen(["sleep", "1000"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    with Path(noted).open("a") as file:
        print(os.getpid(), child.pid, file=file)
if fault == "cannot-start":
    sys.exit("no weights")
time.sleep(0.8 * (fault == "starts-slowly"))
print("warming up", file=sys.stderr)
held = None
for number, line in enumerate(sys.stdin, 1):
    question = json.loads(line)
    last = question["legal"][-1]
    answer = {"id": question["id"], "action": last["action"]}
    if fault == "text":
        answer = {"id": question["id"], "move": last["move"].upper()}
    elif fault == "even":
        legal = question["legal"]
        answer["probabilities"] = {each["action"]: 1 / len(legal) for each in legal}
    elif fault == "floats":
        answer = {"id": float(question["id"]), "action": float(last["action"]), "move": ""}
        answer |= {"error": None, "probabilities": {}}
    elif fault == "unset":
        answer |= {"action": 0, "move": last["move"], "error": "", "probabilities": []}
    elif fault in ("crashes", "dies-mid-line") and [1, 1] in question["hand"]:
        print('{"id":' * (fault != "crashes"), end="", flush=True)
        sys.exit("the book is damaged")
    elif fault == "swaps" and number == 1:
        held = answer
        continue
    elif fault == "hangs" or (fault == "slow" and [1, 1] in question["hand"]):
        time.sleep(1000)
    elif fault == "exits":
        sys.exit("no weights \x1b[2J")
    elif fault == "leaves-a-child":
        subprocess.Popen(["sleep", "1000"])
        sys.exit(3)
    elif fault == "java":
        sys.exit("the book is damaged\n" + "\tat Bot.search(Bot.java:40)\n" * 1024)
    elif fault == "go":
        sys.exit("the book is damaged\n\ngoroutine 1:\n" + "main.f(0x1)\n\t/bot.go:9\n" * 100)
    elif fault == "chats":
        print("thinking")
    elif fault == "floods":
        while True:
            print("x" * 10_000, end="")
    elif fault == "wrong-id":
        answer["id"] += 1000
    elif fault == "passes":
        answer["action"] = 0
    elif fault == "disagrees":
        answer["move"] = question["legal"][0]["move"]
    elif fault == "gives-up":
        answer = {"id": question["id"], "action": 0, "error": "too hard"}
    print(json.dumps(answer), flush=True)
    if held:
        held = print(json.dumps(held), flush=True)
