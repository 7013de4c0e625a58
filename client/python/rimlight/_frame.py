from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray


@lru_cache
def _row_type(columns: tuple[str, ...], dtype: str) -> np.dtype[Any]:
    return np.dtype([(name, dtype) for name in columns])


def structured_array(array: NDArray[Any], columns: Sequence[str]) -> NDArray[Any]:
    """A view of a 2-D array with one element for each row, and one field for each column."""
    return array.reshape(-1).view(_row_type(tuple(columns), array.dtype.str))


@dataclass(slots=True, eq=False)
class Frame:
    """A result: an image, or a table if the chain ends in a measuring stage."""

    array: NDArray[Any]  # for a table, its shape is (rows, columns)
    header: dict[str, Any]  # the complete header
    chain: str  # the chain that made the result
    lost_before: int = 0  # frames lost, at any point, since the previous result that was read
    restarted: bool = False  # first result of a new daemon; it and the next few may be repeats

    @property
    def frame(self) -> int:
        """The producer's number for the frame."""
        return int(self.header["frame"])

    @property
    def seq(self) -> int:
        """The number of earlier results of this topic."""
        return int(self.header["seq"])

    @property
    def revision(self) -> int:
        """The revision of the chain."""
        return int(self.header["revision"])

    @property
    def time_ns(self) -> int:
        """Unix time of capture, or else of arrival."""
        return int(self.header["time_ns"])

    @property
    def meta(self) -> Any:
        """What the producer sent with the frame, or None."""
        return self.header.get("meta")

    @property
    def table(self) -> NDArray[Any] | None:
        """The table as a structured array that shares the memory of `array`; None for an image."""
        columns = self.header.get("columns")
        return structured_array(self.array, columns) if columns else None

    @property
    def values(self) -> dict[str, float]:
        """The table's first row by column name. It is empty for an image, or without rows."""
        if "columns" not in self.header or not len(self.array):
            return {}
        return dict(zip(self.header["columns"], self.array[0].tolist(), strict=True))
