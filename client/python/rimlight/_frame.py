from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray


@dataclass(slots=True, eq=False)
class Frame:
    """A result."""

    array: NDArray[Any]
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
