"""The page in headless Chromium."""

import io
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from sapwood.runtime import api
from support.browser import chromium, new_page
from support.monitor import PATIENCE, Client, simulating
from support.runs import simulate, write

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    page = new_page(browser, viewport={"width": 1000, "height": 600})
    yield page
    page.context.close()
    assert page.errors == []


def row(page, label):
    return page.get_by_role("treeitem").filter(has=page.get_by_text(label, exact=True))


def expect_status(page, label, status):
    expect(row(page, label).locator(".mark")).to_have_attribute("aria-label", status)


def test_follow_a_live_run_stop_at_a_breakpoint_and_go_on(page, tmp_path):
    mission = """
    tree:
      - {ask: {question: Which bin?, choices: [left, right]}, as: bin, name: choose}
      - {log: "into {bin}", name: drop}
      - {wait: 0.1 s, name: settle}
    """
    with simulating(write(tmp_path, mission=mission)) as (monitor, trial):
        page.goto(monitor.url)
        expect(page.locator("#state")).to_have_text("Ready")
        row(page, "drop").locator(".break").click()
        expect(row(page, "drop").locator(".break.set")).to_be_visible()
        page.get_by_role("button", name="Start").click()
        expect_status(page, "choose", "running")
        page.get_by_role("button", name="right").click()

        expect(page.locator("#notices")).to_contain_text("before drop (mission.yaml:4)")
        expect_status(page, "choose", "succeeded")
        expect_status(page, "drop", "idle")
        expect(page.locator("#variables")).to_have_text("bin: right")
        page.reload()
        page.get_by_role("button", name="Step").click()
        expect(page.locator("#notices")).to_contain_text("before settle")
        assert not trial.done()

        page.get_by_role("button", name="Continue").click()
        expect(page.locator("#state")).to_have_text("Succeeded")
        expect_status(page, "settle", "succeeded")
        assert trial.result(PATIENCE).log == ["into right"]


def test_a_press_that_began_at_one_hold_does_not_end_the_next(page, tmp_path):
    mission = write(tmp_path, mission="tree: [{log: a, name: first}, {log: b, name: second}]")
    with simulating(mission, "first", "second", wait=False) as (monitor, trial):
        page.goto(monitor.url)
        button = page.get_by_role("button", name="Continue")
        expect(button).to_be_enabled()
        button.hover()
        page.mouse.down()
        with Client(monitor.url) as other:
            other.command("continue", request=other.hear("run")["request"])
            expect(page.locator("#notices")).to_contain_text("before second")
            expect(button).to_be_enabled()
            page.mouse.up()
            page.wait_for_timeout(300)
            page.get_by_role("button", name="Stop").click()
        assert (trial.result(PATIENCE).outcome, trial.result().log) == ("stopped", ["a"])


def test_find_the_failure_in_a_record_whose_texts_stay_text(page, tmp_path):
    mission = f"""
    trees:
      deep:
        tree: [{{wait: 1 s, name: dwell}}, {{fail: "{MARKUP} slipped", name: "{MARKUP}"}}]
    tree:
      - set: {{note: "{MARKUP}"}}
      - log: "{MARKUP}"
      - sequence: [{", ".join(["succeed"] * 300)}]
      - deep
    """
    with api.view(simulate(tmp_path, mission).record) as view:
        page.goto(view.url)
        chosen = page.locator("#node")
        expect(chosen.locator(".reason")).to_contain_text(f"{MARKUP} slipped")
        expect(chosen.locator("h2")).to_have_text(f"{MARKUP}failed")
        expect(chosen.get_by_role("button", name="mission.yaml:4")).to_be_visible()
        expect(page.locator("#tree .chosen .label")).to_be_in_viewport()
        assert page.get_by_role("treeitem").count() < 50
        expect(page.locator("#variables")).to_have_text(f"note: {MARKUP}")
        for tab, text in (("Log", MARKUP), ("Failures", "slipped")):
            page.get_by_role("tab", name=tab).click()
            expect(page.locator(f"#{tab.lower()}")).to_contain_text(text)
        assert page.locator("img[src=x]").count() == 0

        page.locator("#timeline").click(position={"x": 500, "y": 95})
        expect_status(page, "dwell", "running")
        page.get_by_label("Search the tree").fill("log")
        expect(page.locator("#matches")).to_have_text("1 of 1")
        expect(chosen.locator("h2")).to_have_text("logsucceeded")
        page.get_by_role("button", name="Jump to the failure").click()
        expect(chosen.locator("h2")).to_have_text(f"{MARKUP}failed")


def test_a_page_of_another_origin_can_neither_read_nor_control_nor_frame(page, tmp_path):
    attempts = """async (url) => {
      const opens = (path) => new Promise((tell) => {
        const socket = new WebSocket(url.replace("http", "ws") + path);
        socket.onopen = () => tell(socket.send('{"action": "stop"}') ?? true);
        socket.onerror = () => tell(false);
      });
      const reads = (path) => fetch(url + path).then(() => true, () => false);
      const loads = (tag, path) => new Promise((tell) => {
        const handlers = { onload: () => tell(true), onerror: () => tell(false) };
        const element = Object.assign(document.createElement(tag), handlers, { src: url + path });
        document.body.append(element);
      });
      await Promise.all([loads("iframe", ""), loads("iframe", "scene/1")]);
      const sockets = ["control", "data/1", "scene/1"].map(opens);
      return Promise.all([...sockets, reads(""), reads("scene/1"), loads("img", "icon.svg")]);
    }"""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), handler) as other,
        simulating(write(tmp_path, mission="tree: succeed")) as (monitor, trial),
    ):
        threading.Thread(target=other.serve_forever, args=(0.05,), daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
        assert page.evaluate(attempts, monitor.url) == [False] * 6
        assert [frame.url.startswith(monitor.url) for frame in page.frames] == [False] * 3
        with Client(monitor.url) as own:
            own.hear("run", lambda run: run["phase"] == "ready")
            own.command("start")
            assert trial.result(PATIENCE).outcome == "success"


def test_the_3d_view_draws_the_cell_and_fetches_nothing_from_elsewhere(page, tmp_path):
    scene = "objects: {part: {shape: box, colour: red, scale: 2, pose: {xyz: [0.5, 0.3, 0]}}}"
    record = simulate(tmp_path, "tree: {wait: 0.1 s}", scene=scene).record
    fetched, refused = [], []
    page.on("request", lambda request: fetched.append(request.url))
    page.on("console", lambda line: "Content Security" in line.text and refused.append(line.text))

    def shows_red():
        pixels = np.asarray(Image.open(io.BytesIO(page.locator("#stage").screenshot())), int)
        return (pixels[..., 0] > pixels[..., 1] + 60).sum() > 50

    page.set_viewport_size({"width": 860, "height": 440})  # Software WebGL is dear.
    with api.view(record) as view:
        page.goto(view.url)
        expect(page.frame_locator("iframe").locator("canvas").first).to_be_visible()
        assert any(page.wait_for_timeout(1000) or shows_red() for _ in range(60))
    assert [url for url in fetched if not url.startswith((view.url, "blob:", "data:"))] == []
    assert refused == []
