"""Live options as EPICS variables."""

import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import rimlight
from caproto import ChannelType, ErrorResponseReceived
from epics_lab import (
    DISABLE,
    UDF,
    PvaClient,
    ca_get,
    ca_put,
    ca_wait,
    ca_wait_for_alarm,
    endpoints,
)
from harness import TIMEOUT
from p4p.client.thread import RemoteError


def chain_of(daemon):
    return daemon.status()["outputs"][0]["chain"]


@pytest.fixture
def writable(start, bridge):
    def serve(chain, **options):
        daemon = start("--chain", chain, **options)
        bridge(daemon, "--writable")
        return daemon

    return serve


def test_options_are_read_only_by_default(start, bridge, pva):
    daemon = start("--chain", "sobel scale=2")
    bridge(daemon)
    with pytest.raises(RemoteError, match="--writable"):
        pva.put("option:main:sobel:scale", 3)
    with pytest.raises(ErrorResponseReceived):
        ca_put("option:main:sobel:scale", 3)
    assert pva.get("option:main:sobel:scale").value == 2 and chain_of(daemon) == "sobel scale=2"


def test_a_write_completes_once_the_chain_and_the_readbacks_have_it(writable, pva):
    daemon = writable("crop | sobel")
    pva.put("option:main:sobel:scale", 0.1)
    assert chain_of(daemon) == "crop | sobel scale=0.1"
    assert pva.get("option:main:sobel:scale").value == 0.1
    assert pva.get("option:main:sobel:scale:Text").value == "0.1"
    ca_put("option:main:crop:x", 4)
    assert chain_of(daemon) == "crop x=4 | sobel scale=0.1"
    assert ca_get("option:main:crop:x").data[0] == pva.get("option:main:crop:x").value == 4


def test_a_value_that_is_no_plain_number_goes_through_text(writable, pva):
    daemon = writable("spots level=10")
    pva.put("option:main:spots:level:Text", "99%")
    ca_put("option:main:spots:pixel:Text", "3.45um")
    assert chain_of(daemon) == "spots level=99% pixel=3.45um"
    assert math.isnan(pva.wait_for_alarm("option:main:spots:level", "99%").value)
    ca_wait_for_alarm("option:main:spots:level", UDF)
    pva.put("option:main:spots:level", 20)
    assert pva.wait_for_value("option:main:spots:level", 20)


def test_channel_access_reads_and_writes_long_text_with_a_dollar_sign(writable):
    daemon, windows = writable("windows list=0,0,1,1"), ",".join(["10,10,20,20"] * 8)
    name = "option:main:windows:list:Text.$"
    ca_put(name, windows.encode() + b"\0", data_type=ChannelType.CHAR)
    assert chain_of(daemon) == f"windows list={windows}"
    assert bytes(ca_get(name, "native").data).rstrip(b"\0").decode() == windows


def test_a_refused_write_gives_the_daemons_reason_and_changes_nothing(writable, pva):
    daemon, name = writable("sobel scale=2"), "option:main:sobel:scale"
    with pytest.raises(RemoteError, match="-1 is out of range"):
        pva.put(name, -1)
    with pytest.raises(ErrorResponseReceived, match="-2 is out of range"):
        ca_put(name, -2)
    assert b"-2 is out of range" in bytes(ca_get("Refusal.$", "native").data)
    with pytest.raises(RemoteError, match='"nan" is not a number'):
        pva.put(name, math.nan)
    with pytest.raises(RemoteError, match="has no value"):
        pva.put(name, {"alarm.severity": 1})
    assert chain_of(daemon) == "sobel scale=2" and pva.wait_for_value(name, 2)
    assert (ca_get(name).data[0], ca_get(name).metadata.severity) == (2, 0)
    pva.put(name, 3)
    assert pva.get("Refusal").value == ""


def test_libca_reads_a_long_reason_cut_short_or_whole(writable, pva):
    writable("sobel")
    with pytest.raises(RemoteError) as refusal:
        pva.put("option:main:sobel:scale", -1)
    ca_wait("Refusal", lambda response: response.data[0])
    script = f"""if True:
        import aioca
        async def main():
            print(await aioca.caget("rimlight:Refusal", timeout={TIMEOUT}))
            print(await aioca.caget("rimlight:Refusal.$", datatype=aioca.DBR_CHAR_STR))
        aioca.run(main())"""
    seen = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=TIMEOUT)
    reason = str(refusal.value)
    assert len(reason) > 40 and seen.splitlines() == [reason[:39], reason]


def test_a_written_value_adds_no_stage_no_option_and_no_line_in_the_log(start, bridge, pva):
    daemon = start("--chain", "canny")
    running = bridge(daemon, "--writable")
    for text in "5 | flip", "5|flip", "5 canny.low=1", "5\ncanny.low=1", "5\nforged", "":
        with pytest.raises(RemoteError, match="is not one value"):
            pva.put("option:main:canny:high:Text", text)
        with pytest.raises(ErrorResponseReceived):
            ca_put("option:main:canny:high:Text", text)
    assert chain_of(daemon) == "canny"
    assert "forged" in running.log and "\nforged" not in running.log


def test_two_stages_of_one_name_have_their_own_variables(writable, pva):
    daemon = writable("SOBEL Scale=2 | sobel scale=3")
    assert pva.get("option:main:sobel:scale").value == 2
    assert pva.get("option:main:sobel:2:scale").value == 3
    pva.put("option:main:sobel:2:scale", 5)
    pva.put("option:main:sobel:scale", 4)
    assert chain_of(daemon) == "sobel scale=4 | sobel scale=5"


def test_readbacks_follow_other_clients_and_a_removed_option_is_refused(writable, pva):
    daemon, name = writable("sobel"), "option:main:sobel:scale"
    update = pva.monitor(name)
    rimlight.set(daemon.serve, "main", "sobel.scale=7")
    assert update().value == 7
    ca_wait(name, lambda response: response.data[0] == 7)
    rimlight.set(daemon.serve, "main", "stats above=3")
    pva.wait_for_value("option:main:stats:above", 3)
    ca_wait_for_alarm(name, DISABLE)
    with pytest.raises(RemoteError, match="no chain has this option"):
        pva.put(name, 1)
    rimlight.set(daemon.serve, "main", "sobel scale=7")
    pva.wait_for_value(name, 7)


def test_two_clients_write_different_options_at_once(writable):
    daemon = writable("crop")

    def write(option):
        with PvaClient() as client:
            for value in range(1, 21):
                client.put(f"option:main:crop:{option}", value)
                assert client.get(f"option:main:crop:{option}").value == value

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, "xy"))
    assert chain_of(daemon) == "crop x=20 y=20"


def test_a_write_without_a_daemon_is_refused_and_not_made_later(writable, start, pva, tmp_path):
    daemon, name = writable("sobel", **endpoints(tmp_path)), "option:main:sobel:scale"
    pva.wait_for_value(name, 1)
    daemon.stop()
    pva.wait_for_alarm(name, "daemon")
    with pytest.raises(RemoteError, match="daemon does not answer"):
        pva.put(name, 5)
    daemon = start("--chain", "sobel", **endpoints(tmp_path))
    assert pva.wait_for_value(name, 1) and chain_of(daemon) == "sobel"


def test_a_bridge_that_may_not_change_chains_gives_the_daemons_reason(writable, pva, monkeypatch):
    monkeypatch.setenv("RIMLIGHT_TRANSPORT", "zeromq")
    writable("sobel", serve="tcp://127.0.0.1:5557")
    with pytest.raises(RemoteError, match="admin"):
        pva.put("option:main:sobel:scale", 5)


def test_with_named_topics_only_their_outputs_have_options(start, bridge, pva):
    daemon = start("--chain", "sobel")
    rimlight.add(daemon.serve, "named", "sobel scale=2")
    bridge(daemon, "cam1/named", "--writable")
    pva.wait_for_value("option:named:sobel:scale", 2)
    with pytest.raises(TimeoutError):
        pva.context.get("rimlight:option:main:sobel:scale", timeout=1)
