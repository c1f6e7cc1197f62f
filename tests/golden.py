"""Record what every command prints and writes, with fixed seeds.

`python -m tests.golden FOLDER` writes a text file for each command. To check that a change alters
no result, record before and after it, and compare the two folders with `diff -r`. Weights differ
between processors, so both must be recorded on one machine.
"""

import contextlib
import hashlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

from dominoes_training.cli import app, main

DATA = Path(__file__).parent / "data"
SHORT = "--set checkpoints=2 --set selection.matches=20"
SMALL_PPO = f"{SHORT} --set ppo.n_envs=8 --set ppo.n_steps=16 --set ppo.batch_size=64"
POSITION = '--hand "6-1 4-4 3-0 2-2 5-0 1-0" --moves "6-6, 6-3" --budget 300'
QUESTION = '{"id": 1, "rules": "classic-duel", "hand": "0-3 1-6 2-2 4-4 0-5 0-1", "moves": "%s"}\n'
# What comes before the first | of a line is run with each of the endings that follow.
COMMANDS = f"""
train --out ppo --steps 512 {SMALL_PPO}
train --out ppo --steps 1024 --resume
train self-play --rules partners --out self --steps 512 {SHORT}
train strong --rules tiny --out strong --steps 2048 {SHORT}
train strong --rules fives-2p --set network=planner --out planner --steps 1024 {SHORT}
sweep --seeds 2 --vary hidden=[8],[16] --set steps=256 {SMALL_PPO} --matches 40 --out s | | --json
evaluate smart learned --matches 200 --seed 1 | | --json | --csv | --sample | --fresh-deals
evaluate ppo --checkpoints --against master --matches 100 --plot curve.png | --json
evaluate --group runs=s/*/seed-0 --against master --matches 100 | | --json | --csv
evaluate learned:1 --partner master --partner smart --against master --matches 100 | | --json
evaluate learned --rules fives-2p --against master --matches 100 --workers 2 | --json
evaluate search:50 --against master --matches 4 | --json
evaluate --against casual --matches 50 --json | policy.zip | checkpoint.safetensors
evaluate smart --against master --matches 2 --record duels.jsonl
tournament casual smart learned:1 --rules draw-3p --matches 120 | | --json | --csv
compare master smart | | --json | --csv
replay duels.jsonl | | --agent learned
review duels.jsonl --budget 100 | | --json | --match 1 --plot review.png
advise {POSITION} | | --json | --scores 10,20
solve --rules tiny | --out tiny.safetensors | --json
evaluate tiny.safetensors --against master --matches 100 | --json
exploitability master --rules tiny | | --json | --hands 3 --json
exploitability learned:2 --rules tiny | --json | --sample --json
exploitability tiny.safetensors | --json
exploitability strong --checkpoints | | --json
exploitability master --rules block-2p --hands 2 --seed 1 | | --json
exploit master --rules tiny --steps 1024 --matches 100 | | --json
benchmark
benchmark duel-v1 ppo smart --matches 40 | | --json --out mine.json
benchmark small-v1 master --matches 40 | --json
scoreboard mine.json | | --csv | --markdown
evaluate | mister | missing.onnx | master --matches 0 | master --rules nine | ppo --rules partners
evaluate master --matches 1e30 | | --json --csv | --scheduler nowhere
train --out ppo | | --resume --seed 5 | --set hidden=[0] | --set stepz=1
sweep | --seeds 1e9 | --seeds 2 --vary nothing=1,2
solve | --rules block-2p | --rules classic-duel | --target -1
exploitability master | --rules partners | --rules tiny --plot a.png
exploit master | --attack luck | --steps 0
advise --hand 6-1 | --moves 7-7 | --moves "6-6, 5-4" | --budget none
review missing.jsonl
benchmark duel-v9 master
scoreboard duels.jsonl
"""


def command_lines():
    yield from ("--help", *(f"{each.callback.__name__} --help" for each in app.registered_commands))
    for line in COMMANDS.strip().splitlines():
        start, *endings = line.split("|")
        yield from (" ".join(f"{start} {ending}".split()) for ending in endings or [""])


def run(line):
    """Run a command in this process, and return its exit status, output and errors as one text."""
    sys.argv = ["dominoes-rl", *shlex.split(line)]
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            with warnings.catch_warnings():  # so that each command gives its warnings anew
                main()
        except SystemExit as stop:
            status = stop.code
    printed = (stream.buffer.getvalue().decode() for stream in (out, err))
    return "$ {}\nstatus {}\n{}\nstandard error:\n{}".format(line, status, *printed)


def without_times(text):
    text = re.sub(r"(?m)^(Compiling the|[\d,]+ of [\d,]+ ).*\n", "", text)
    text = re.sub(r'("\w*seconds": )[\d.e-]+', r"\1TIME", text)
    return re.sub(r" *[\d.,]+ (s|steps/s)\b", " TIME", text).replace(str(Path.cwd()), ".")


def record(folder):
    shutil.copy(DATA / "move-scoring-policy.zip", "policy.zip")
    shutil.copy(DATA / "checkpoint-v1.safetensors", "checkpoint.safetensors")
    for number, line in enumerate(command_lines()):
        name = f"{number:03}-{line.split()[0].lstrip('-')}.txt"
        (folder / name).write_text(without_times(run(line)))
    questions = "".join(QUESTION % moves for moves in ("6-6, 6-3", "6-6, 7-7")).encode()
    serve = [sys.executable, "-m", "dominoes_training", "serve", "learned"]
    (folder / "serve.txt").write_bytes(subprocess.check_output(serve, input=questions))
    files = sorted([*Path().rglob("*.safetensors"), *Path().rglob("*.png"), Path("duels.jsonl")])
    kept = (path for path in files if path.name != "resume.safetensors")  # which holds times
    hashes = (f"{hashlib.sha256(path.read_bytes()).hexdigest()} {path}\n" for path in kept)
    (folder / "files.txt").write_text("".join(hashes))


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    (target := Path(sys.argv[1]).resolve()).mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        record(target)
