"""A client that reads nothing slows nobody, and its backlog is bounded."""

import queue
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import caproto
import numpy as np
import rimlight
from caproto.threading.client import Context as CaContext
from epics_lab import ca_wait, dots, send
from harness import TIMEOUT, noise


@contextmanager
def stalled_pva_client(name):
    script = f"""if True:
        import signal
        from p4p.client.thread import Context
        context = Context("pva", nt=False)
        monitor = context.monitor("rimlight:{name}", lambda _: print(flush=True))
        signal.pause()"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            process.send_signal(signal.SIGSTOP)
            yield
        finally:
            process.kill()


@contextmanager
def stalled_ca_client(name, subscriptions):
    """Yields a function that resumes reading, until every subscription has had a given value."""
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)  # these fill up soon
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
        connection.settimeout(TIMEOUT)
        connection.connect(("127.0.0.1", 5064))
        circuit = caproto.VirtualCircuit(caproto.CLIENT, connection.getpeername(), 0)
        channel = caproto.ClientChannel(f"rimlight:{name}", circuit)

        def request(*commands):
            connection.sendall(b"".join(circuit.send(*commands)))

        def receive():
            commands, _ = circuit.recv(connection.recv(1 << 16))
            for command in commands:
                circuit.process_command(command)
            return commands

        def resume(value):
            current = set()
            while len(current) < subscriptions:
                current |= {c.subscriptionid for c in receive() if c.data[0] == value}

        request(channel.version(), channel.create())
        while channel.states[caproto.CLIENT] is not caproto.CONNECTED:
            receive()
        request(*(channel.subscribe("control") for _ in range(subscriptions)))
        yield resume


def test_a_stalled_pva_client_holds_up_nobody_and_uses_bounded_memory(start, bridge, pva):
    daemon, image, count = start("--chain", "copy"), noise((1024, 1024)), 200
    running = bridge(daemon, "cam1/main")
    pva.wait_for_subscription("cam1:main")
    send(daemon, image)
    pva.wait_for_result("cam1:main:Image")
    update = pva.monitor("cam1:main:Image", 4)
    with stalled_pva_client("cam1:main:Image"), rimlight.Producer(daemon.serve, "cam1") as producer:
        before = running.resident_bytes()
        for number in range(1, count):
            producer.send(image, frame=number)
            seen = update()
            assert seen.uniqueId == number and np.array_equal(seen.value, image.ravel())
        assert running.resident_bytes() - before < count * image.nbytes / 4
        running.stop()


def test_a_stalled_ca_client_holds_up_nobody_and_later_gets_the_newest_value(start, bridge, pva):
    daemon, values = start("--chain", "stats"), queue.Queue()
    running = bridge(daemon, "cam1/main")
    pva.wait_for_subscription("cam1:main")
    send(daemon, dots())
    ca_wait("cam1:main:sum", lambda response: response.data[0] == 0)

    def take(_, response):
        values.put(response.data[0])

    def send_and_see(numbers):
        for number in numbers:
            producer.send(dots((0, 0), value=number))
            assert values.get(timeout=TIMEOUT) == number

    with (
        CaContext() as context,
        stalled_ca_client("cam1:main:sum", 100) as resume,
        rimlight.Producer(daemon.serve, "cam1") as producer,
    ):
        subscription = context.get_pvs("rimlight:cam1:main:sum")[0].subscribe()
        subscription.add_callback(take)
        assert values.get(timeout=TIMEOUT) == 0
        send_and_see(range(1, 301))
        before = running.resident_bytes()
        send_and_see(range(301, 801))
        assert running.resident_bytes() - before < 5 << 20
        resume(800)


def test_a_stalled_bridge_does_not_hold_up_the_stream(start, bridge, pva):
    daemon, count = start("--chain", "stats", "--stall", "1000"), 20_000
    running = bridge(daemon, "cam1/main")
    pva.wait_for_subscription("cam1:main")
    assert [client.get("mode") for client in daemon.status()["clients"]["list"]].count("skip") == 1
    with rimlight.Producer(daemon.serve, "cam1") as producer:
        running.process.send_signal(signal.SIGSTOP)
        try:
            for _ in range(count):
                producer.send(dots(), timeout=TIMEOUT)
            producer.flush(TIMEOUT)
        finally:
            running.process.send_signal(signal.SIGCONT)

        def send_and_see_losses(lost):
            producer.send(dots())
            return lost.value > 0

        pva.wait("cam1:main:Lost", send_and_see_losses)
