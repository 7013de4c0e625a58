"""Scans the option `clip` of the stage `beam` with bluesky, and reads the beam at each step.

pip install './client/python[epics]' bluesky 'ophyd-async[ca,pva]'
rimlightd --chain beam &
rimlight send --beam --stream cam1 &
rimlight-epics --writable cam1/main &
python client/examples/bluesky_scan.py        # add "ca" for Channel Access
"""

import sys
import time
from contextlib import aclosing

from bluesky import RunEngine
from bluesky.callbacks import LiveTable
from bluesky.plans import scan
from ophyd_async.core import AsyncStatus, StandardReadable, init_devices, observe_value
from ophyd_async.epics.core import epics_signal_r, epics_signal_rw


class Beam(StandardReadable):
    def __init__(self, prefix: str, name: str = "") -> None:
        with self.add_children_as_readables():
            self.x = epics_signal_r(float, f"{prefix}x")
            self.d_x = epics_signal_r(float, f"{prefix}d_x")
        self.frame = epics_signal_r(int, f"{prefix}Frame")
        super().__init__(name)

    @AsyncStatus.wrap
    async def trigger(self) -> None:
        """Waits for the result of a frame that was captured after this call."""
        start = time.time()
        async with aclosing(observe_value(self.frame, done_timeout=30)) as updates:
            async for _ in updates:
                (reading,) = (await self.frame.read()).values()
                if reading["timestamp"] > start and not reading["alarm_severity"]:
                    return


prefix = f"{sys.argv[1] if sys.argv[1:] else 'pva'}://rimlight:"
engine = RunEngine()
with init_devices(timeout=30):
    beam = Beam(f"{prefix}cam1:main:")
    clip = epics_signal_rw(float, f"{prefix}option:main:beam:clip")

engine(scan([beam], clip, 2, 42, 5), LiveTable(["clip", "beam-x", "beam-d_x"]))
