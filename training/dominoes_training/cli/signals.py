"""These names have moved."""

from dominoes_training.cli.reporting import stopped_in_time as stopped_in_time
