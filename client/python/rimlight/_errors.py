class Error(Exception):
    """The daemon refused a request. A producer or a subscriber can be used after any error."""


class Timeout(Error, TimeoutError):
    """Nothing was lost, and the call may be repeated."""


class Disconnected(Timeout):
    """The time ran out while no daemon answered."""


class CutOff(Error):
    """The subscriber read too slowly, or its connection failed. The next read subscribes again."""


class Rejected(Error):
    """The daemon could not process a frame that was sent earlier."""
