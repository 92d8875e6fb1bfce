"""The system's Chromium. As a script, this exits 0 if there is one."""

import os
import shutil
import sys
from contextlib import contextmanager

PATIENCE_MS = 300_000  # it only ends a test that has failed
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # nothing outside can be reached
]


def find_chromium():
    names = [os.environ.get("CHROMIUM"), "google-chrome", "chromium", "chromium-browser"]
    return next(filter(None, (shutil.which(name) for name in names if name)), None)


@contextmanager
def start_browser():
    from playwright.sync_api import expect, sync_playwright

    assert find_chromium(), "Install Chromium, or set CHROMIUM to its path."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def open_page(browser):
    """A page with nothing stored. Its `outside` lists the addresses on the web that it tried."""
    page = browser.new_page(viewport={"width": 1280, "height": 1000})
    page.set_default_timeout(PATIENCE_MS)
    page.outside = []

    def note(request):
        if request.url.startswith("http") and "//127.0.0.1:" not in request.url:
            page.outside.append(request.url)

    page.on("request", note)
    try:
        yield page
    finally:
        page.close()


if __name__ == "__main__":
    sys.exit(find_chromium() is None)
