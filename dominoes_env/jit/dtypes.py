"""Declare, read and copy the records that compiled code works on.

A record is declared once, as a `Protocol` for the type checker, from which its dtype follows.
Integers are signed throughout, as Numba turns a sum of signed and unsigned into a float.
"""

import math
import struct
from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

Reader: TypeAlias = Callable[[Array | bytes], tuple[int, ...]]


def dtype_of(fields: type) -> np.dtype[np.void]:
    """Make a dtype. A field is `int`, `float`, `bool`, a record or `Annotated[_, dtype, shape]`."""
    layout: list[tuple[Any, ...]] = []
    for name, kind in fields.__annotations__.items():
        if hasattr(kind, "__metadata__"):
            layout.append((name, *kind.__metadata__))
        else:
            scalar = {int: "i8", float: "f8", bool: "?"}.get(kind)
            layout.append((name, scalar or dtype_of(kind)))
    return np.dtype(layout, align=True)


def reader(record: np.dtype[np.void], *paths: str) -> Reader:
    """Return a function that reads fields of a record or its bytes, 10 times as fast as NumPy.

    A path names a field, such as `table.turn`. Give the paths in the record's order.
    """
    layout, at = "=", 0
    for path in paths:
        field: Any = record
        offset = 0
        for name in path.split("."):
            field, offset = field[name], offset + field.fields[name][1]
        code = {"i8": "q", "i1": "b", "b1": "?"}[field.base.str[1:]]
        layout += f"{offset - at}x{math.prod(field.shape)}{code}"
        at = offset + field.itemsize
    return cast(Reader, struct.Struct(layout).unpack_from)


def repeat(record: Array, times: int) -> Array:
    """Repeat an array of one record. It copies bytes, since NumPy copies field by field."""
    return np.tile(record.view(np.uint8), times).view(record.dtype)


def copy_of(records: Array) -> Array:
    """Copy an array of records as bytes, which is quicker than NumPy's own copy."""
    return np.frombuffer(bytearray(records.tobytes()), records.dtype)


class OwnsArrays:
    """Copy an object's arrays on unpickling, as protocol 5 may leave them shared or read-only."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            if isinstance(value, np.ndarray):
                value = copy_of(value) if value.dtype.names and value.size else value.copy()
            self.__dict__[name] = value
