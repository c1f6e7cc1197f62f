"""Training a run one leg at a time, from a checkpoint to the next, wherever a worker is free.

A leg takes its files along and brings the new ones back. So workers need no shared disk, a lost
one costs a single leg, and as resuming is exact, the weights do not depend on who ran what.
"""

import json
import tempfile
import threading
from pathlib import Path

from dominoes_agents.networks.checkpoint import PERIODIC
from dominoes_env import InputError
from dominoes_training.trainer.config import Config, read_config
from dominoes_training.trainer.folder import ABOUT, CONFIG, HISTORY, RESUME, Milestone, config_bytes
from dominoes_training.trainer.loop import train
from dominoes_training.trainer.pool import PAST
from dominoes_training.writing import write_atomically

Files = dict[str, bytes]  # by their paths within a run's folder
_one_at_a_time = threading.Lock()  # torch and SB3 draw from generators of the whole process


def history_in(folder: Path, config: Config) -> list[Milestone]:
    """The checkpoints that the run has reached. A folder that holds another run is refused."""
    if not (folder / CONFIG).exists():
        return []
    if changed := config.differences(read_config(folder / CONFIG)):
        raise InputError(
            f"{folder} was begun with other settings for {', '.join(changed)}, and is never "
            "overwritten. Choose another --out."
        )
    try:
        return [Milestone(**each) for each in json.loads((folder / ABOUT).read_bytes())["history"]]
    except (OSError, ValueError, LookupError, TypeError):
        return []  # the next leg writes it again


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


def train_leg(files: Files) -> Files:
    """Train up to the next checkpoint, and return the files that are new or changed."""
    with _one_at_a_time, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        store(folder, files)
        train(out=folder, resume=True, callback=lambda saved: False)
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
        write_atomically(folder / name, files[name])
