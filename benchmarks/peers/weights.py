"""The hash that names a torch network which is in no file."""

import hashlib

import torch


def sha256_of(network: torch.nn.Module) -> str:
    weights = (each.numpy(force=True).tobytes() for each in network.parameters())
    return hashlib.sha256(b"".join(weights)).hexdigest()
