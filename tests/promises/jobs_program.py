"""A program that runs long jobs: requeued runs, lists of rules, and sweeps in which runs fail.

It imports nothing of the tests and nothing internal, and works in the current folder.
"""

import json
import warnings
from pathlib import Path

from dominoes_training import sweep, train

SMALL = {"method": "rollouts", "steps": 128, "checkpoints": 2, "selection.matches": 2}
EXACT = SMALL | {"rules": "tiny", "selection.by": "exploitability"}


def a_requeued_job():
    mix = ["tiny", {"preset": "block-2p", "max_pip": 3, "hand_size": 3}]
    job = {"out": "job", "overrides": EXACT | {"rules": mix}, "resume": True}
    train(**job, callback=lambda saved: saved.exploitability is None)
    run = train(**job)
    assert run.best.exploitability == min(each.exploitability for each in run.history)
    about = json.loads(Path("job/run.json").read_text())
    assert about["best_by"] == "exploitability"
    assert about["lineage"] == {"earlier_steps": 0, "agents": {"master": None}, "complete": True}


def a_sweep_with_a_failure():
    vary = {"rollouts.learning_rate": [1e6, 0.01]}
    with warnings.catch_warnings(action="ignore"):
        found = sweep(seeds=1, vary=vary, overrides=EXACT, matches=2, out="sweep")
    [failure], (failed, sound) = found.failures, found.results
    assert (failure.seed, "diverged" in failure.error, failed.failures) == (0, True, (failure,))
    assert (failed.win_rate, sound.exploitability_ci95) == (None, None)
    assert sound.exploitability == min(dict(sound.runs[0].exploitability_curve).values())


PARTS = [a_requeued_job, a_sweep_with_a_failure]

if __name__ == "__main__":
    for part in PARTS:
        part()
        print(part.__name__, "works")
