"""Agents as users write them, named in tests as `tests.arena.bots:...`."""

import contextlib
import os
import signal
import time
from pathlib import Path


class Heaviest:
    def act(self, view):
        return view.legal_actions[-1]


class Batched:
    """Plays as `Heaviest` does."""

    name, rules = "last", "block-2p"

    def __init__(self):
        self.sizes = []

    def act_batch(self, views):
        self.sizes.append(len(views))
        return views.masks.shape[1] - 1 - views.masks[:, ::-1].argmax(1)

    def probabilities(self, view):
        return view.action_mask() / len(view.legal_actions)


class Chatty(Heaviest):
    def act(self, view):
        print("thinking")
        return super().act(view)


class Cheat:
    def act(self, view):
        return 0


class Broken:
    def act(self, view):
        raise KeyError("no such tile")


class Crash:
    def act(self, view):
        os._exit(1)


class Stuck:
    """Leaves a file to say that it has begun, and never moves."""

    def act(self, view):
        Path(os.environ["BEGUN"]).touch()
        time.sleep(10_000)


class Deaf(Stuck):
    def act(self, view):
        while True:
            with contextlib.suppress(BaseException):
                super().act(view)


class Foreign(Heaviest):
    name = "Доміно 骨牌"


class Fatal:
    """A batched function that kills the one process that first finds, and takes, the poison."""

    def __init__(self, poison):
        self.poison = poison

    def __call__(self, observations, masks):
        with contextlib.suppress(FileNotFoundError):
            self.poison.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return masks.argmax(1)


heaviest, chatty, cheat, broken, crash = Heaviest(), Chatty(), Cheat(), Broken(), Crash()
