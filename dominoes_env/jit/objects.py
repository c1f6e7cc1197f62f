"""Python's own tuples and bytes, made and read by kernels that keep the GIL.

A kernel makes a tuple of tiles or moves several times as quickly as Python does from the same
numbers. The functions here are those of CPython's C API, and follow its rules of ownership.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numba
import numpy as np
from numba import types
from numba.extending import NativeValue, box, models, register_model, unbox

Object: TypeAlias = Any  # borrowed when it is an argument, and given away when it is returned


class _ObjectType(types.Opaque):  # type: ignore[misc]
    """Goes in and out of a kernel as it is."""


OBJECT = _ObjectType("Object")
register_model(_ObjectType)(models.OpaqueModel)
unbox(_ObjectType)(lambda kind, value, context: NativeValue(value))
box(_ObjectType)(lambda kind, value, context: value)


def _from_c(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    return cast(Callable[..., Any], types.ExternalFunction(name, result(*arguments)))


new_tuple: Callable[[int], Object] = _from_c("PyTuple_New", OBJECT, types.intp)
new_int: Callable[[int], Object] = _from_c("PyLong_FromSsize_t", OBJECT, types.intp)
item_of: Callable[[Object, int], Object] = _from_c("PySequence_GetItem", OBJECT, OBJECT, types.intp)
give_item: Callable[[Object, int, Object], int] = _from_c(
    "PyTuple_SetItem", types.intc, OBJECT, types.intp, OBJECT
)
new_list: Callable[[int], Object] = _from_c("PyList_New", OBJECT, types.intp)
give_list_item: Callable[[Object, int, Object], int] = _from_c(
    "PyList_SetItem", types.intc, OBJECT, types.intp, OBJECT
)
new_bytes: Callable[[int, int], Object] = _from_c(
    "PyBytes_FromStringAndSize", OBJECT, types.intp, types.intp
)
"""With 0 for the source, they are left to be filled in."""

failed: Callable[[], int] = _from_c("PyErr_Occurred", types.intp)
"""Whether there was no memory for a new object. Returning that object raises the error."""


def record_reader(kind: np.dtype[np.void]) -> Callable[[Object], Any]:
    """A function that gives the record of this kind that lies in some bytes."""
    return _from_c("PyBytes_AsString", numba.from_dtype(kind), OBJECT)
