"""Every page of the console, in a real browser, against the real program."""

import os
import re
import signal

import pytest
from playwright.sync_api import expect

from .browser import CONSOLE, Tablet, button, card, chromium
from .doll import Doll, records_in, sessions
from .harness import DATA, ROOT, attune, eventually, ffmpeg, free_port, needs_data
from .imitation_data import quick_game
from .robot import Loopback

MARKUP = "<img src=x> & 李"
# Headless Chromium takes every tab to be visible.
COVER_TAB = """(value) => {
    Object.defineProperty(document, "hidden", {value, configurable: true});
    document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def tablet(browser):
    tablet = Tablet(browser)
    yield tablet
    tablet.context.close()
    assert not tablet.faults


def test_overlays_are_drawn_on_their_own_frame(run, tablet, man, tmp_path):
    # The corner of each frame tells its number, as one of eight greys.
    corner = "color=s=32x32:r=15,format=gray,geq='lum=16+32*mod(N,8)'[mark]"
    marked = f"{corner};[0]scale=640:-2[small];[small][mark]overlay=shortest=1"
    clip = ffmpeg("-i", man, "-lavfi", marked, "-frames:v", 32, tmp_path / "marked.mp4")
    page = tablet.open(run("--source", clip, "--loop", *CONSOLE), "live")

    camera = card(page, "Camera")
    expect(camera.locator(".label")).to_contain_text(re.compile(r"Person \d+\s*happy"))
    for shape in (".face", ".bones"):
        expect(camera.locator(shape)).to_have_attribute("d", re.compile(r"M\d"))
    expect(card(page, "Events")).to_contain_text("Person 1 arrived")
    expect(page.locator(".mood path").last).to_have_attribute("d", re.compile(r"M\d"))

    greys = {}

    def look():
        seen = page.evaluate("""() => {
            const canvas = document.querySelector("[data-frame] canvas");
            const grey = canvas?.getContext("2d").getImageData(12, 12, 1, 1).data[1];
            return canvas && [canvas.parentNode.dataset.frame, grey];
        }""")
        greys.update([seen] if seen else [])
        return len(greys) >= 12

    eventually(look)
    assert {index: grey // 32 for index, grey in greys.items()} == {
        index: int(index) % 8 for index in greys
    }


def test_the_host_works_only_for_what_a_page_shows(run, tablet, steady):
    host = run(ROOT / "deploy/laptop.toml", "--source", steady, "--loop", *CONSOLE)

    def working():
        return {name for name, node in host.nodes().items() if not node["idle"]}

    host.wait_for("imitation", state="running")
    eventually(lambda: not working())
    page = tablet.open(host, "live")
    expect(page.locator("canvas")).to_be_visible()
    eventually(lambda: "faces" in working() and "imitation" not in working())

    button(page, "Hide the picture").tap()
    expect(page.locator("canvas")).to_have_count(0)
    expect(page.locator(".label")).to_be_visible()
    page.get_by_role("link", name="Game").tap()
    eventually(lambda: working() == {"camera", "imitation"})
    page.get_by_role("link", name="System").tap()
    eventually(lambda: not working())
    button(page, "Keep perceiving").tap()
    eventually(lambda: "faces" in working())
    for is_hidden in (True, False):
        page.evaluate(COVER_TAB, is_hidden)
        eventually(lambda is_hidden=is_hidden: bool(working()) != is_hidden)
    page.close()
    eventually(lambda: not working())


@needs_data
def test_a_person_is_enrolled_named_and_forgotten(run, tablet, steady):
    attune("models", "fetch", "face-identity", "--from", DATA.parent / "models")
    host = run("--source", steady, "--loop", *CONSOLE)
    page = tablet.open(host, "teach")
    expect(page.locator(".label")).to_contain_text("Person")

    def enrol(name):
        page.get_by_label("Name").fill(name)
        button(page, "Enrol").tap()

    enrol(MARKUP)
    expect(page.locator(".label b")).to_have_text(MARKUP)
    expect(card(page, "Known people")).to_contain_text(MARKUP)
    expect(page.get_by_label("Name")).to_have_value("")
    enrol("Somebody else")
    expect(page.get_by_role("alert")).to_contain_text(f"looks like {MARKUP}")

    button(page, f"Forget {MARKUP}").tap()
    button(page.get_by_role("dialog"), "Forget").tap()
    expect(card(page, "Known people")).to_contain_text("Nobody is enrolled")
    assert host.call("identity", "list") == {"ok": []}


@needs_data
def test_an_action_is_recorded_tried_and_forgotten(run, tablet, tmp_path):
    # Rest and a pose in turn, as stills, so that it does not matter how many frames are dropped.
    stills = "select='eq(n,0)+eq(n,26)',setpts=N*2/TB,tpad=stop_mode=clone:stop_duration=2,fps=5"
    swipe = DATA / "actions/utd_mhad/a2_s1_t1_color.mp4"
    host = run(
        "--source", ffmpeg("-i", swipe, "-vf", stills, tmp_path / "pose.mp4"), "--loop", *CONSOLE
    )
    page = tablet.open(host, "teach")
    for choice in ("An action", "Held pose", "Once"):
        button(page, choice).tap()
    expect(page.locator(".label")).to_be_visible()
    page.get_by_label("Name").fill(MARKUP)
    button(page, "Record").tap()
    expect(page.get_by_role("timer")).to_have_text(re.compile("[1-4]"))
    expect(card(page, "Record an action")).to_contain_text(f"The robot has learned {MARKUP}")
    expect(page.locator(".label .doing")).to_have_text(MARKUP)

    button(page, f"Forget {MARKUP}").tap()
    button(page.get_by_role("dialog"), "Forget").tap()
    expect(card(page, "Taught actions")).to_contain_text("Nothing is taught")
    assert host.call("actions", "list")["ok"]["actions"] == []


def test_the_game_is_played_with_the_simulated_partner(run, tablet, album):
    host = run(ROOT / "deploy/imitation.toml", *quick_game(album), *CONSOLE)
    page = tablet.open(host, "imitation")
    expect(page.locator(".focus")).to_have_attribute("d", re.compile(r"(M[^M]+){20}"))
    expect(button(page, "Let it copy you")).to_be_disabled()
    for unwanted in ("Sad", "Surprised"):
        button(page, unwanted).tap()
    button(page, "Copy the robot").tap()

    face = card(page, "Robot").get_by_role("img")
    for expression in ("happy", "neutral"):
        expect(face).to_have_attribute("aria-label", f"The robot's face: {expression}")
    expect(card(page, "Rhythm")).to_contain_text("In step", timeout=120_000)
    rising = re.compile(r"[1-9]\d+% right")
    expect(card(page, "Learning curve")).to_contain_text(rising, timeout=120_000)
    assert host.call("imitation", "memory")["ok"]["lessons"].keys() == {"happy", "neutral"}

    button(page, "Let it copy you").tap()
    expect(card(page, "What it sees")).to_contain_text("Happy")
    expect(card(page, "Robot")).to_contain_text("This is what the robot sees you do")
    button(page, "Stop").tap()
    expect(face).to_have_attribute("aria-label", "The robot's face: asleep")


def test_a_killed_node_and_a_killed_host_are_seen_to_recover(run, tablet, steady):
    arguments = ("--source", steady, "--loop", "--console", "--console-port", free_port())
    host = run(*arguments)
    page = tablet.open(host, "system")

    def cells(node):
        return page.get_by_role("rowgroup", name=node).get_by_role("cell")

    state, restarts, error = 1, 5, 7
    button(card(page, "actions"), "forget").tap()
    page.get_by_label("Arguments").fill('{"label": "<b>juggle</b>"}')
    button(page, "Send").tap()
    expect(page.get_by_role("alert")).to_contain_text("No action is called <b>juggle</b>")
    button(page, "Close").tap()

    os.kill(host.call("actions", "plugin.info")["ok"]["pid"], signal.SIGKILL)
    expect(cells("actions").nth(restarts)).to_have_text("1")
    expect(cells("actions").nth(error)).to_contain_text("signal 9")
    expect(cells("actions").nth(state)).to_have_text("Idle")
    button(page, "Restart faces").tap()
    expect(cells("faces").nth(restarts)).to_have_text("1")

    page.get_by_role("link", name="Game").tap()
    expect(page.locator("main")).to_contain_text("--set nodes.imitation.plugin=imitation")
    host.process.send_signal(signal.SIGSTOP)
    expect(page.get_by_role("alert")).to_contain_text("attune is not answering")
    host.stop(signal.SIGKILL)
    run(*arguments, "--set", "nodes.imitation.plugin=imitation")
    expect(page.locator(".focus")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_doll_shows_no_picture_and_hands_over_its_records(run, tablet, steady, tmp_path):
    doll = Doll(tmp_path)
    host = run(*doll.whole(steady), "--loop", *CONSOLE)
    page = tablet.open(host, "live")
    expect(page.locator(".label")).to_contain_text("happy")
    expect(card(page, "Camera")).to_contain_text("The privacy lock is on")
    expect(page.locator("canvas")).to_have_count(0)

    page.get_by_role("link", name="Companion").tap()
    expect(card(page, "Reactions").get_by_role("listitem").last).to_contain_text("welcome")
    modes, records = card(page, "Mode").get_by_role("button"), card(page, "Session records")
    expect(records).to_contain_text("No records yet")
    modes.filter(has_text="Play and record").tap()
    doll.shows("blue")
    expect(button(records, "Delete")).to_be_disabled()
    expect(records).to_contain_text(re.compile(r"[1-9]\d* s ·"))
    doll.press()
    expect(modes.first).to_have_attribute("aria-pressed", "true")
    expect(button(records, "Delete")).to_be_enabled()

    with page.expect_download() as download:
        button(records, "Download").tap()
    assert (
        download.value.suggested_filename == sessions("--state", host.state)[0]["id"] + ".csv.age"
    )
    assert "happy" in [row["label"] for row in doll.decrypted(download.value.path())]
    button(records, "Delete").tap()
    button(page.get_by_role("dialog"), "Delete").tap()
    expect(records).to_contain_text("No records yet")
    assert not records_in(host.state)


def test_the_other_computer_is_watched_and_commanded(robot, tablet):
    pair = robot(network=Loopback())
    gpu, head = pair.start("gpu", *CONSOLE), pair.start("head", "--loop")
    page = tablet.open(gpu, "live")
    expect(page.locator("[data-frame]:has(canvas) .label")).to_be_visible()
    page.get_by_role("link", name="System").tap()
    button(card(page, "Nodes on head"), "Restart people").tap()
    head.wait_for("people", restarts=1)
    expect(card(page, "Links from gpu")).to_contain_text("Up")
    head.stop(signal.SIGKILL)
    expect(card(page, "Links from gpu")).to_contain_text("Down")
    page.get_by_role("link", name="Live").tap()
    expect(page.get_by_role("alert")).to_contain_text("Its computer, head, is away")
