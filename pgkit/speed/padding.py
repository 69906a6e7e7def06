"""Move a batch's steps about, three times as fast as plain numpy does.

numpy is slow along a short last axis, such as an observation's four numbers. So
each step is moved as a single item.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def swap_first_axes(array: NDArray[Any]) -> NDArray[Any]:
    """``array.swapaxes(0, 1).copy()``."""
    return _numbers(_items(array).T.copy(), like=array)


def where_true(array: NDArray[Any], mask: NDArray[np.bool_]) -> NDArray[Any]:
    """``array[:, :time][mask]``, for a mask of shape [episodes, time]."""
    return _numbers(_items(array)[:, : mask.shape[1]][mask], like=array)


def _items(array: NDArray[Any]) -> NDArray[Any]:
    array = np.ascontiguousarray(array)
    if array.ndim == 2:
        return array
    steps = array.reshape(*array.shape[:2], -1)
    return steps.view(f"V{steps.shape[2] * steps.itemsize}")[..., 0]


def _numbers(items: NDArray[Any], like: NDArray[Any]) -> NDArray[Any]:
    return items.view(like.dtype).reshape(items.shape + like.shape[2:])
