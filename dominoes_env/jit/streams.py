"""Make random numbers without any state: each is a hash of a key and an index.

A number can serve as the key of further ones, so streams form a tree under the user's seed. What
one branch draws never moves another, and no result depends on batch size or order.
"""

import secrets
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np

from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.kernel import inline, kernel

Key: TypeAlias = int  # of a stream of random numbers


class Stream(IntEnum):
    """These indices name a seed's streams. They are negative, unlike round and episode numbers."""

    EPISODES = -2
    SEATS = -3
    BOTS = -4
    BATCH = -5
    ARENA = -6
    TRAINING = -7
    SELECTION = -8
    RULES = -9
    BENCHMARK = -10


@inline
def derive(key: Key, index: int) -> Key:
    """Return output number `index` of the SplitMix64 generator started at `key`."""
    z = np.uint64(key) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(z ^ (z >> np.uint64(31)))  # type: ignore[return-value]


@inline
def below(key: Key, n: int) -> int:
    """Turn a derived key into a uniform integer from 0 to `n` - 1, for `n` up to 2**15."""
    return ((key & (2**48 - 1)) * n) >> 48


@inline
def fraction(key: Any) -> Any:
    """Turn a derived key, or in Python an array of them, into a uniform number in [0, 1)."""
    return (key & (2**53 - 1)) / 2**53


@kernel
def _derive_each(key: Key, indices: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = derive(key, indices[i])


def derive_keys(key: Key, indices: Array) -> Array:
    keys = np.empty(np.shape(indices), np.int64)
    _derive_each(as_key(key), np.array(indices, np.int64).ravel(), keys.ravel())
    return keys


def derive_key(key: Key, index: int) -> Key:
    """Call `derive` from Python."""
    return int(derive_keys(key, np.array([index]))[0])


def as_key(seed: int) -> Key:
    """Return the int64 that has the same bits as a 64-bit seed."""
    return (int(seed) + 2**63) % 2**64 - 2**63


def fresh_seed() -> int:
    return secrets.randbits(64)
