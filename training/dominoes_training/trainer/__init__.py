"""Train a network as a config says, and keep the run in a folder."""

from dominoes_env.checks.errors import require_extra


def require_train_extra(purpose: str) -> None:
    """Raise an `InputError` that says what to install, if the `train` extra is missing."""
    require_extra("train", purpose, "torch", "sb3_contrib", "tensorboard", "pydantic", "tomli_w")
