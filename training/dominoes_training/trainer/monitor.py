"""Show a run's progress in a bar with the recent win rate, and log it for TensorBoard."""

import time
from collections import deque
from pathlib import Path
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from stable_baselines3.common.logger import Logger
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from dominoes_training.trainer.config import Config
from dominoes_training.trainer.runs import Milestone

_LIVE_MATCHES = 2000


class Monitor:
    """A run's bar and log. It avoids TensorBoard's writer, whose thread would hide a full disk."""

    def __init__(self, run: Path, config: Config, steps: int, logger: Logger, show: bool) -> None:
        self._config, self._logger = config, logger
        self._recent: deque[tuple[int, int]] = deque()
        (run / "tensorboard").mkdir(exist_ok=True)
        self._events = run / "tensorboard" / f"events.out.tfevents.{time.time_ns()}"
        self._bar = Progress(
            BarColumn(),
            TextColumn("{task.completed:,} steps"),
            TextColumn("{task.description}"),
            TimeRemainingColumn(),
            console=Console(
                stderr=True, quiet=not show, highlight=False, markup=False, soft_wrap=True
            ),
            refresh_per_second=4,
            transient=True,
        )
        self._task = self._bar.add_task("starting", total=config.steps, completed=steps)

    def __enter__(self) -> Self:
        self._write(Event(wall_time=time.time(), file_version="brain.Event:2"))
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._bar.stop()

    def report(self, steps: int, matches: int, wins: int) -> None:
        self._recent.append((matches, wins))
        matches, wins = map(sum, zip(*self._recent, strict=True))
        if matches >= _LIVE_MATCHES:
            self._recent.popleft()
        if matches:
            self._logger.record("rollout/win_rate", wins / matches)
            self._bar.update(self._task, description=f"winning {wins / matches:.1%} in training")
        self._bar.update(self._task, completed=steps)
        self._dump(steps)

    def reached(self, milestone: Milestone, is_best: bool) -> None:
        self._logger.record("selection/win_rate", milestone.win_rate)
        score = f"wins {milestone.win_rate:5.1%} against {self._config.selection.against}"
        if milestone.exploitability is not None:
            self._logger.record("selection/exploitability", milestone.exploitability)
            score += f"   exploitability {milestone.exploitability:.4f}"
        self._dump(milestone.steps)
        when = f"{milestone.steps:>13,} steps {milestone.seconds:>6,.0f} s"
        self._bar.console.print(f"{when}   {score}{'   best' * is_best}")

    def _dump(self, steps: int) -> None:
        scalars = self._logger.name_to_value.items()
        values = [Summary.Value(tag=tag, simple_value=float(value)) for tag, value in scalars]
        self._write(Event(wall_time=time.time(), step=steps, summary=Summary(value=values)))
        self._logger.dump(steps)

    def _write(self, event: Event) -> None:
        with self._events.open("ab") as file:
            RecordWriter(file).write(event.SerializeToString())
