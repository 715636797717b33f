"""Who the monitor answers. Every request here goes to the monitor that the test has started."""

import http.client
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from websockets.datastructures import Headers
from websockets.exceptions import InvalidStatus

from sapwood.monitor.access import Access
from sapwood.runtime import api
from support.monitor import PATIENCE, Client, socket_to
from support.runs import simulate, write


@pytest.fixture(scope="module")
def view(tmp_path_factory):
    record = simulate(tmp_path_factory.mktemp("run"), "tree: {wait: 1 s}").record
    with api.view(record) as served:
        yield served


def status_of(view, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(view.url).netloc, timeout=PATIENCE)
    connection.request("GET", path.replace("/KEY/", urlsplit(view.url).path), headers=headers)
    with connection.getresponse() as response:
        return response.status


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/KEY/", {}, 200),
        ("/KEY/main.js", {"Host": "localhost:9000"}, 200),
        ("/", {}, 403),
        ("/wrong/main.js", {}, 403),
        ("/KEY/", {"Host": "rebound.example"}, 403),
        ("/KEY/", {"Host": "localhost.rebound.example"}, 403),
        ("/KEY/scene/1", {"Origin": "http://127.0.0.1:1"}, 403),
        ("/KEY/../server.py", {}, 404),
    ],
)
def test_requests(view, path, headers, status):
    assert status_of(view, path, **headers) == status


@pytest.mark.parametrize("path", ["control", "data/1", "scene/1"])
@pytest.mark.parametrize("origin", ["http://127.0.0.1:1", "null"])
def test_no_websocket_opens_for_another_origin_even_with_the_key(view, path, origin):
    with pytest.raises(InvalidStatus, match="403"):
        socket_to(view.url, path, origin=origin)


def test_a_monitor_on_the_network_answers_to_its_addresses_and_to_no_other_name():
    access = Access("key", "cell-pc", "0.0.0.0")
    hosts = ["cell-pc:80", "192.0.2.7:80", "[2001:db8::7]:80", "rebound.example:80"]
    refused = [access.refusal("/key/", Headers(Host=host)) is not None for host in hosts]
    assert refused == [False, False, False, True]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_it_listens_on_one_loopback_port_even_with_a_3d_view(view):
    from viser import __version__

    with socket_to(view.url, "scene/1", subprotocols=[f"viser-v{__version__}"]) as scene:
        assert scene.recv(PATIENCE)
        own = {str(fd.readlink()) for fd in Path(f"/proc/{view.pid}/fd").iterdir()}
        tables = Path(f"/proc/{view.pid}/net").glob("tcp*")
        rows = [line.split() for table in tables for line in table.read_text().splitlines()]
    listening = [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own]
    assert listening == [f"0100007F:{urlsplit(view.url).port:04X}"]


def test_a_mission_is_checked_again_when_it_or_an_include_is_saved(tmp_path):
    mission = write(tmp_path, mission="include: [parts.yaml]\ntree: [tidy]")
    with api.view(mission) as view, Client(view.url) as page:
        assert "parts.yaml" in page.hear("mission")["problems"][0]["cause"]
        write(tmp_path, parts="trees: {tidy: {tree: succeed}}")
        nodes = page.hear("mission", lambda found: not found["problems"])["nodes"]
        assert [node["label"] for node in nodes][-2:] == ["tidy", "succeed"]
        write(tmp_path, parts="trees:\n  tidy: {tree: sucede}")
        broken = page.hear("mission", lambda found: found["problems"])
        assert (broken["nodes"], broken["problems"][0]["line"]) == (nodes, 2)
