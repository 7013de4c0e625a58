from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray


@dataclass(slots=True, eq=False)
class Frame:
    """A result."""

    array: NDArray[Any]
    header: dict[str, Any]  # all that the daemon says of it
    chain: str  # that made it
    lost_before: int = 0  # frames since the last one read, wherever they were lost
    restarted: bool = False  # it is the first from a new daemon; it and the next few may be repeats

    @property
    def frame(self) -> int:
        """The producer's number for it."""
        return int(self.header["frame"])

    @property
    def seq(self) -> int:
        """Results of its topic before it."""
        return int(self.header["seq"])

    @property
    def revision(self) -> int:
        """Of the chain."""
        return int(self.header["revision"])

    @property
    def time_ns(self) -> int:
        """Unix time of capture, or else of arrival."""
        return int(self.header["time_ns"])

    @property
    def meta(self) -> Any:
        """What the producer sent with it, or None."""
        return self.header.get("meta")
