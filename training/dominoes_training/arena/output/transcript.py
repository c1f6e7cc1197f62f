"""These names have moved."""

from dominoes_training.arena.playback import transcript as transcript
