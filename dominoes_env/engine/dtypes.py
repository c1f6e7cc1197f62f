"""Record types, declared once: a `Protocol` for the type checker, from which the dtype follows.

Integers are signed throughout, as Numba turns a sum of signed and unsigned into a float.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def dtype_of(fields: type) -> np.dtype[np.void]:
    """Fields are `int`, `float`, `bool`, another record, or `Annotated[Array, dtype, shape]`."""
    layout: list[tuple[Any, ...]] = []
    for name, kind in fields.__annotations__.items():
        if hasattr(kind, "__metadata__"):
            layout.append((name, *kind.__metadata__))
        else:
            scalar = {int: "i8", float: "f8", bool: "?"}.get(kind)
            layout.append((name, scalar or dtype_of(kind)))
    return np.dtype(layout, align=True)


def repeat(record: Array, times: int) -> Array:
    """`times` copies of an array of one record. As bytes, since NumPy copies field by field."""
    return np.tile(record.view(np.uint8), times).view(record.dtype)
