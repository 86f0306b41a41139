"""Opens the real program's console in headless Chromium."""

import contextlib
import re
import shutil

from playwright.sync_api import expect, sync_playwright

from .harness import PATIENCE_S, eventually

CONSOLE = ("--console", "--console-port", 0)
TABLET = {"width": 1024, "height": 768}

expect.set_options(timeout=PATIENCE_S * 1000)


@contextlib.contextmanager
def chromium():
    """While this is open, the thread has a running event loop."""
    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "Chromium is not on the PATH: `deploy/setup.sh test` installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


def address_in(text):
    found = re.search(r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/", text)
    return found and found[0]


def address_of(host):
    return eventually(lambda: address_in(host.log))


class Tablet:
    """A touch screen. It notes each script error, policy violation and outside request."""

    def __init__(self, browser):
        self.context = browser.new_context(viewport=TABLET, has_touch=True, reduced_motion="reduce")
        self.context.set_default_timeout(PATIENCE_S * 1000)
        self.faults = []

    def open(self, host, name):
        address, page = address_of(host), self.context.new_page()
        own = (address, address.replace("http", "ws"), "blob:")

        def note_request(request):
            if not request.url.startswith(own):
                self.faults.append(request.url)

        def note_message(message):
            if message.type == "error" and "ERR_CONNECTION_REFUSED" not in message.text:
                self.faults.append(message.text)

        page.on("request", note_request)
        page.on("websocket", note_request)
        page.on("console", note_message)
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.goto(f"{address}#{name}")
        return page


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)
