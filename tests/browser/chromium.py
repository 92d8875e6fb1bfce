"""The system's Chromium. As a script, this exits 0 if there is one."""

import os
import shutil
import sys
from contextlib import contextmanager

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def find_chromium():
    names = [os.environ.get("CHROMIUM"), "google-chrome", "chromium", "chromium-browser"]
    return next(filter(None, (shutil.which(name) for name in names if name)), None)


@contextmanager
def open_page(width=1280, height=1000):
    """A page that cannot reach the web. Its `outside` lists the addresses that it tried."""
    from playwright.sync_api import sync_playwright

    assert find_chromium(), "Install Chromium, or set CHROMIUM to its path."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=FLAGS)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(120_000)
        page.outside = []

        def refuse(route):
            page.outside.append(route.request.url)
            route.abort()

        page.route(lambda url: url.startswith("http") and "//127.0.0.1:" not in url, refuse)
        try:
            yield page
        finally:
            browser.close()


if __name__ == "__main__":
    sys.exit(find_chromium() is None)
