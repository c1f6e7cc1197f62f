"""Training a run one leg at a time, from a checkpoint to the next, wherever a worker is free.

A leg takes its files along and brings the new ones back. So workers need no shared disk, a lost
one costs a single leg, and as resuming is exact, the weights do not depend on who ran what.
"""

import json
import tempfile
import threading
import traceback
from pathlib import Path

from dominoes_agents.networks.checkpoint import PERIODIC
from dominoes_env import InputError
from dominoes_training.files import write_atomically, write_unless_held
from dominoes_training.trainer.config import Config
from dominoes_training.trainer.folder import (
    ABOUT,
    CONFIG,
    HISTORY,
    RESUME,
    Milestone,
    as_history,
    config_bytes,
    recorded,
)
from dominoes_training.trainer.loop import rehearse, train_to_next_checkpoint
from dominoes_training.trainer.pool import PAST

Files = dict[str, bytes]  # by their paths within a run's folder
_one_at_a_time = threading.Lock()  # torch and SB3 draw from generators of the whole process


def history_in(folder: Path) -> list[Milestone]:
    """The checkpoints that the run has reached."""
    try:
        return as_history(recorded(folder, "history"))
    except (LookupError, TypeError):
        return []  # the next leg writes it again


def rehearse_leg(config: Config, begun: bool) -> None:
    """Raise what the run's next leg is known to raise on this machine."""
    with _one_at_a_time:
        rehearse(config, begun=begun)


def luggage(folder: Path, config: Config) -> Files:
    """What the run's next leg needs."""
    paths = (
        [folder / RESUME, folder / HISTORY, folder / ABOUT] if (folder / RESUME).exists() else []
    )
    if paths and config.opponents.get(PAST):
        paths += (folder / PERIODIC).glob("*.safetensors")
    files = {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in paths if path.exists()
    }
    return files | {CONFIG: config_bytes(config)}


def train_leg(files: Files) -> Files | str:
    """Train up to the next checkpoint. Return the files that are new or changed, or why it failed.

    So whatever a leg's future raises is a fault of the workers, and not of the run.
    """
    with _one_at_a_time, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        store(folder, files)
        try:
            train_to_next_checkpoint(folder)
        except InputError as error:
            return str(error).replace(scratch, "RUN")
        except Exception as error:  # such as a GPU that runs out of memory
            traceback.print_exc()
            return f"{type(error).__name__}: {error}"
        found = (path for path in folder.rglob("[!.]*") if path.is_file())
        after = {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}
    return {
        name: data
        for name, data in after.items()
        if name in (CONFIG, ABOUT) or data != files.get(name)
    }


def store(folder: Path, files: Files) -> None:
    """A leg counts once the state to resume from is written, so only `run.json` follows that."""
    for name in sorted(files, key=lambda name: (name == ABOUT, name == RESUME)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (write_unless_held if name == ABOUT else write_atomically)(folder / name, files[name])


def history_after(files: Files) -> list[Milestone]:
    """As a leg brought it back."""
    return as_history(json.loads(files[ABOUT])["history"])
