"""Groot2's protocol, as the independent client btview speaks it."""

import contextlib
import socket
import struct
from pathlib import Path
from xml.etree import ElementTree

import pytest
import zmq
from btview.client import Groot2Client
from harness import wait_for

TREE = """<root BTCPP_format="4" main_tree_to_execute="Main">
  <BehaviorTree ID="Main"><Sequence>
    <Script name="set &lt;up&gt;" code="speed := 0.5; legs := 4; place := 'dock'"/>
    <SubTree ID="Leg" name="first" wait="0"/><SubTree ID="Leg" name="second" wait="600000"/>
    <AlwaysSuccess name="last"/>
  </Sequence></BehaviorTree>
  <BehaviorTree ID="Leg"><Sleep name="nap" msec="{wait}"/></BehaviorTree></root>"""


# ZeroMQ's wire protocol, as a REQ socket speaks it.
GREETING = b"\xff" + bytes(8) + b"\x7f\x03\x00NULL".ljust(55, b"\0")
HANDSHAKE = GREETING + b"\x04\x19\x05READY\x0bSocket-Type\0\0\0\x03REQ"
TREE_REQUEST = b"\x01\x00\x00\x06\x02Tabcd"


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def node(executor, port):
    node = executor(TREE, {"groot2_port": port})
    node.start()
    node.wait_node("second/nap", "RUNNING")
    return node


@pytest.fixture
def client(node, port):
    client = Groot2Client("127.0.0.1", port, timeout_ms=20_000)
    yield client
    client.close()


@pytest.fixture
def ask(node, port):
    """Sends frames as they are, for the requests that btview does not make."""
    with zmq.Context() as context, context.socket(zmq.REQ) as request:
        request.rcvtimeo, request.linger = 20_000, 0
        request.connect(f"tcp://127.0.0.1:{port}")
        yield lambda *frames: request.send_multipart(frames) or request.recv_multipart()


def header(letter):
    return struct.pack("<BcI", 2, letter, 0x01020304)


def listening(pid):
    """The TCP addresses that a process listens on, as /proc writes them."""
    sockets = {str(link.readlink()) for link in Path(f"/proc/{pid}/fd").iterdir()}
    tables = (table.read_text() for table in Path(f"/proc/{pid}/net").glob("tcp*"))
    rows = [line.split() for table in tables for line in table.splitlines()[1:]]
    return [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]


def test_is_off_by_default_and_on_loopback_when_on(executor, node, port):
    assert listening(executor(TREE, name="plain").process.pid) == []
    assert listening(node.process.pid) == [f"0100007F:{port:04X}"]


def test_btview_reads_the_tree_and_its_statuses(client):
    tree, states = client.fetch_tree(), client.poll().statuses
    seen = [
        (node.uid, node.path or node.name, states[node.uid].status.name) for node in tree.walk()
    ]
    assert seen == [
        (1, "Sequence", "RUNNING"),
        (2, "set <up>", "SUCCESS"),
        (3, "first", "SUCCESS"),
        (4, "nap", "IDLE"),
        (5, "second", "RUNNING"),
        (6, "nap", "RUNNING"),
        (7, "last", "IDLE"),
    ]
    assert states[4].previous.name == "SUCCESS"


def test_the_model_has_only_ports_that_behaviortree_cpp_allows(node, ask):
    node.stop()
    node.write_tree('<RosPublish topic="t" type="std_msgs/msg/Int32" msg.data="1"/>')
    node.run()
    model = ElementTree.fromstring(ask(header(b"T"))[1]).find("TreeNodesModel/Action")
    ports = [(port.tag, port.get("name")) for port in model]
    assert ports == [("input_port", "topic"), ("input_port", "type")]


def test_btview_reads_the_blackboards(client):
    wait_for(lambda: (client.fetch_blackboard(["Main"]) or {}).get("Main"), "a first sample")
    boards = client.fetch_blackboard(["Main", "second", "unknown"])
    assert boards == {
        "Main": {"speed": 0.5, "legs": 4, "place": "dock"},
        "second": {"wait": 600000},
    }


def test_another_tree_gets_another_identity(node, client):
    client.poll()
    first = client.tree_uuid
    node.stop()
    node.start()
    client.poll()
    assert client.tree_uuid == first
    node.stop()
    node.write_tree('<AlwaysFailure name="other"/>')
    node.run()
    assert [node.name for node in client.fetch_tree().walk()] == ["other"]
    assert client.tree_uuid != first


def test_hands_out_transitions_once(node, ask):
    reply, began = ask(header(b"r"), b"start")
    assert (reply[:6], len(reply)) == (header(b"r"), 22)
    assert began.isdigit()
    node.stop()
    node.wait_end()
    transitions = ask(header(b"t"))[1]
    changes = {(uid, status) for _, uid, status in struct.iter_unpack("<6sHB", transitions)}
    assert changes >= {(1, 0), (5, 0), (6, 0)}
    assert ask(header(b"t"))[1] == b""


def test_refuses_hooks_and_malformed_requests_and_carries_on(node, ask):
    hook = b'{"uid": 6, "enabled": true, "mode": 1, "desired_status": "FAILURE"}'
    for frames in ([header(b"I"), hook], [header(b"?")], [header(b"B")], [b"\x02S"], [b""]):
        assert ask(*frames)[0] == b"error"
    assert ask(header(b"D"))[1] == b"[]"
    assert node.wait_ticks(5)["second/nap"].state == "RUNNING"


def test_drops_a_client_that_announces_a_huge_message(node, port, ask):
    with socket.create_connection(("127.0.0.1", port), timeout=20) as client:
        client.sendall(GREETING + b"\x06" + struct.pack(">Q", 1 << 60))
        while client.recv(1000):
            pass
    assert ask(header(b"D"))[1] == b"[]"


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        pytest.param(b"", b"GET / HTTP/1.1\r\n", id="junk"),
        pytest.param(HANDSHAKE, b"\x04\x00", id="empty commands"),
        pytest.param(HANDSHAKE, b"\x01\x00", id="endless empty parts"),
        pytest.param(
            HANDSHAKE, b"\x03" + struct.pack(">Q", 60_000) + bytes(60_000), id="endless parts"
        ),
        pytest.param(HANDSHAKE, TREE_REQUEST, id="never reads"),
    ],
)
def test_a_bad_client_takes_neither_the_server_nor_memory(node, port, ask, start, repeated):
    before = node.usage().memory
    with socket.create_connection(("127.0.0.1", port), timeout=20) as client:
        client.sendall(start)
        client.settimeout(1)
        chunk = repeated * (2**20 // len(repeated))
        # The server may hang up, or stop reading.
        with contextlib.suppress(ConnectionError, TimeoutError):
            for _ in range(64):
                client.sendall(chunk)
                assert node.usage().memory < before + 20
        assert b"BehaviorTree" in ask(header(b"T"))[1]
        assert node.usage().memory < before + 20
    assert ask(header(b"D"))[1] == b"[]"
    assert node.wait_ticks(5)["second/nap"].state == "RUNNING"


def test_answers_a_long_request_behind_its_envelope(node, port):
    with zmq.Context() as context, context.socket(zmq.DEALER) as dealer:
        dealer.rcvtimeo, dealer.linger = 20_000, 0
        dealer.connect(f"tcp://127.0.0.1:{port}")
        dealer.send_multipart([b"route", b"", header(b"B"), b"unknown;" * 1000 + b"second"])
        route, delimiter, reply, boards = dealer.recv_multipart()
    assert (route, delimiter, reply[:6]) == (b"route", b"", header(b"B"))
    assert b"second" in boards


def test_a_port_in_use_is_named(executor, node, port):
    second = executor(TREE, {"groot2_port": port}, name="second", wait=False)
    second.wait_log(f"127.0.0.1:{port}")
