"""Results as EPICS variables."""

import math
import subprocess
import sys

import numpy as np
import pytest
import rimlight
from caproto import ErrorResponseReceived
from epics_lab import (
    INVALID,
    TIME_NS,
    UDF,
    PvaClient,
    ca_get,
    ca_put,
    ca_wait,
    ca_wait_for_alarm,
    dots,
    gaussian_beam,
    send,
    time_ns,
)
from harness import TIMEOUT, noise, wait_until
from p4p.client.thread import RemoteError


def attributes(image):
    return {attribute.name: attribute.value for attribute in image.attribute}


def test_an_image_is_an_ntndarray_with_the_frames_number_time_and_meta(served, pva, transport):
    daemon, image = served("copy"), noise((5, 7))
    meta = {"gain": 2, "t": 0.5, "who": "é\ud800", "clock": 2**64 - 1, "nested": {}, "ColorMode": 9}
    send(daemon, image, frame=2**32 + 5, time_ns=TIME_NS, meta=meta)
    seen = pva.wait_for_result("cam1:main:Image")
    assert seen.getID() == "epics:nt/NTNDArray:1.0" and not seen.alarm.severity
    assert [dimension.size for dimension in seen.dimension] == [7, 5]
    assert seen.value.dtype == image.dtype and np.array_equal(seen.value, image.ravel())
    assert seen.uniqueId == seen.timeStamp.userTag == 5
    assert time_ns(seen.timeStamp) == time_ns(seen.dataTimeStamp) == TIME_NS
    found = attributes(seen)
    assert found.pop("who") in ("é?", "é\ufffd")
    assert found == {
        **{"gain": 2, "t": 0.5, "clock": 2**64 - 1},
        **{"ColorMode": 0, "FrameNumber": 2**32 + 5},
    }


def test_a_monitor_follows_changes_of_shape_type_and_colour(served, pva):
    daemon = served("copy")
    update = pva.monitor("cam1:main:Image")
    cases = [(noise((3, 4), dtype), "", 0, None) for dtype in ("u1", "i2", "u4", "i4")]
    cases += [(np.float32([[1.5, np.nan]]), "", 0, None), (noise((4, 6, 3), "u1"), "", 2, None)]
    cases += [(noise((4, 6), "u1"), "BayerGR8", 1, 2)]
    for image, format, mode, pattern in cases:
        send(daemon, image, format=format)
        seen = update()
        shape = [dimension.size for dimension in reversed(seen.dimension)]
        np.testing.assert_array_equal(seen.value.reshape(shape), image, strict=True)
        assert attributes(seen)["ColorMode"] == mode and not seen.alarm.severity
        assert attributes(seen).get("BayerPattern") == pattern


def test_pvapy_reads_an_image(served, pva):
    send(served("copy"), np.uint16([[1, 2, 3], [4, 5, 6]]), frame=9)
    pva.wait_for_result("cam1:main:Image")
    script = f"""if True:
        import pvaccess
        from pvapy.utility.adImageUtility import AdImageUtility
        channel = pvaccess.Channel("rimlight:cam1:main:Image")
        channel.setTimeout({TIMEOUT})
        number, image, *_ = AdImageUtility.reshapeNtNdArray(channel.get("field()"))
        print(number, image.shape, image.ravel().tolist())"""
    seen = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=TIMEOUT)
    assert seen in (f"9 {shape} [1, 2, 3, 4, 5, 6]\n" for shape in [(2, 3), (3, 2)])


@pytest.mark.parametrize(("chain", "unit"), [("beam", "px"), ("beam pixel=3.45µm", "µm")])
def test_each_column_is_a_scalar_with_number_time_and_unit_on_both_protocols(
    served, pva, chain, unit
):
    daemon = served(chain)
    with rimlight.Subscriber(daemon.serve, "cam1/main") as subscriber:
        send(daemon, gaussian_beam(), frame=2**40 + 7, time_ns=TIME_NS)
        expected = subscriber.read(TIMEOUT).values
    units = dict.fromkeys(["x", "y", "d_major", "d_minor", "d_x", "d_y"], unit) | {"angle": "deg"}
    assert expected["found"]
    for name, value in (expected | {"Frame": 2**40 + 7, "Rows": 1}).items():
        seen = pva.wait_for_value(f"cam1:main:{name}", value)
        assert (time_ns(seen.timeStamp), seen.timeStamp.userTag) == (TIME_NS, 7)
        assert seen.display.units == units.get(name, "")
        stamp = ca_wait(f"cam1:main:{name}", lambda r, v=value: r.data[0] == v).metadata
        assert (stamp.secondsSinceEpoch + 631_152_000) * 10**9 + stamp.nanoSeconds == TIME_NS
        assert stamp.severity == 0
        assert ca_get(f"cam1:main:{name}", "control").metadata.units.decode() == units.get(name, "")
    assert pva.wait_for_value("cam1:main:Status", "ok")


def test_a_tables_variables_exist_with_their_units_before_the_first_result(served, pva):
    daemon = served("copy | beam pixel=3.45um")
    assert pva.wait_for_alarm("cam1:main:x", "waiting").display.units == "um"
    assert math.isnan(ca_wait_for_alarm("cam1:main:x", UDF).data[0])
    assert ca_get("cam1:main:x", "control").metadata.units == b"um"
    ca_wait_for_alarm("cam1:main:Rows", UDF)
    table = pva.wait_for_alarm("cam1:main:Table", "waiting")
    assert (table.labels[:2], table.units[:2]) == (["found", "x"], ["", "um"])
    update = pva.monitor("cam1:main:Table")
    send(daemon, gaussian_beam())
    assert update().value.found.tolist() == [1]
    rimlight.set(daemon.serve, "main", "stats")
    pva.wait_for_alarm("cam1:main:mean", "waiting")
    pva.wait_for_alarm("cam1:main:d_x", "no longer gives this")
    assert pva.get("cam1:main:x").value == pytest.approx(60 * 3.45, abs=1)


def test_an_image_exists_without_pixels_before_the_first_result(served, pva):
    served("copy", "cam1/raw")
    for output in "main", "raw":
        image = pva.wait_for_alarm(f"cam1:{output}:Image", "waiting")
        assert [dimension.size for dimension in image.dimension] == [0, 0]


def test_channel_access_finds_a_value_as_the_field_val_too(served):
    send(served("stats"), dots((3, 4)))
    ca_wait("cam1:main:x.VAL", lambda response: response.data[0] == 3)


def test_ophyd_async_connects_before_the_first_result(served):
    served("beam")
    script = f"""if True:
        import asyncio
        from ophyd_async.epics.core import epics_signal_r
        async def main():
            for protocol in "pva", "ca":
                x = epics_signal_r(float, protocol + "://rimlight:cam1:main:x", "x")
                await x.connect(timeout={TIMEOUT})
                print(await x.get_value(), (await x.describe())["x"]["units"])
        asyncio.run(main())"""
    seen = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=TIMEOUT)
    assert seen == "nan px\n" * 2


def test_the_unit_follows_a_change_of_the_chain(served, pva):
    daemon = served("stats")
    send(daemon, dots((3, 4)))
    rimlight.set(daemon.serve, "main", "stats.pixel=2mm")
    send(daemon, dots((3, 4)))
    assert pva.wait_for_value("cam1:main:x", 6).display.units == "mm"
    wait_until(lambda: ca_get("cam1:main:x", "control").metadata.units == b"mm")


def test_a_table_has_all_rows_and_its_scalars_are_valid_only_with_one_row(served, pva):
    daemon = served("spots level=10 limit=2")
    for number, places in enumerate([[], [(3, 4)], [(3, 4), (9, 8)], [(1, 1), (3, 4), (9, 8)]], 1):
        send(daemon, dots(*places), frame=number, time_ns=TIME_NS)
        pva.wait_for_value("cam1:main:Frame", number)
        table, x = pva.get("cam1:main:Table"), pva.get("cam1:main:x")
        assert table.getID() == "epics:nt/NTTable:1.0" and not table.alarm.severity
        columns = table.value.todict()
        assert list(zip(columns["x"], columns["y"], strict=True)) == places[:2]
        assert table.labels[:3] == ["x", "y", "area"] and table.units[:3] == ["px", "px", ""]
        assert (table.frame, time_ns(table.timeStamp)) == (number, TIME_NS)
        assert table.truncated == (3 if len(places) == 3 else 0)
        assert pva.get("cam1:main:Rows").value == len(places[:2])
        if len(places) == 1:
            assert (x.value, x.alarm.severity) == (3, 0)
        else:
            assert math.isnan(x.value) and x.alarm.severity == INVALID
            assert f"{len(places[:2])} rows" in x.alarm.message


def test_every_result_reaches_two_monitors_in_order(served, pva):
    daemon = served("stats")
    with PvaClient() as other, rimlight.Producer(daemon.serve, "cam1") as producer:
        updates = [client.monitor("cam1:main:sum") for client in (pva, other)]
        for number in range(1, 201):
            producer.send(dots((0, 0), value=number), frame=number)
        for update in updates:
            seen = [update() for _ in range(200)]
            assert [(s.value, s.timeStamp.userTag) for s in seen] == [(n, n) for n in range(1, 201)]


def test_lost_counts_the_gaps(served, pva):
    daemon = served("stats")
    for number in 0, 3, 7:
        send(daemon, dots(), frame=number)
    pva.wait_for_value("cam1:main:Frame", 7)
    assert pva.get("cam1:main:Lost").value == 5


def test_names_with_dots_or_of_full_length_are_served_and_do_not_collide(start, bridge, pva):
    daemon, streams = start("--chain", "stats"), ["a.b", "a_b", "a-b", "option", "x" * 64]
    bridge(daemon, *(f"{stream}/main" for stream in streams))
    daemon.wait_for_subscribers(len(streams))
    for x, stream in enumerate(streams):
        send(daemon, dots((x, 4)), stream)
    for x, name in enumerate(["a+b", *streams[1:]]):
        pva.wait_for_value(f"{name}:main:x", x)
    for x, name in enumerate(["a+b", "a_b"]):
        ca_wait(f"{name}:main:x", lambda response, x=x: response.data[0] == x)


def test_results_cannot_be_written_even_with_writable(served, pva):
    send(served("stats", "--writable"), dots((3, 4)))
    ca_wait("cam1:main:x", lambda response: response.data[0] == 3)
    with pytest.raises(RemoteError, match="read-only"):
        pva.put("cam1:main:x", 9)
    with pytest.raises(ErrorResponseReceived):
        ca_put("cam1:main:x", 9)
    assert pva.get("cam1:main:x").value == ca_get("cam1:main:x").data[0] == 3
