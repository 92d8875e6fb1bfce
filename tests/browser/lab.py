"""JupyterLab, started by `python course.py lab` in a copy of the course."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil

from tests.copies import copy_course

# The notebook in front. JupyterLab's releases differ in how they hide the others.
NOTEBOOK = '.jp-NotebookPanel:not(.lm-mod-hidden, [style*="content-visibility: hidden"])'
# Every cell is kept in the page, even off screen, and nothing asks the web for news.
SETTINGS = {
    "docmanager-extension/plugin": {"autosave": False},  # it would hide a save that fails
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}


@contextmanager
def start_lab(scratch, *arguments, theme="JupyterLab Light"):
    """Yields the address that the command prints, and the folder that it serves."""
    parts = ["course.py", "pyproject.toml", "lecture_lib", "notebooks", "exercises"]
    course = copy_course(scratch / "course", *parts)
    for name, values in (SETTINGS | {"apputils-extension/themes": {"theme": theme}}).items():
        path = scratch / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values), encoding="utf-8")
    own = {f"JUPYTER_{n.upper()}_DIR": str(scratch / n) for n in ("config", "data", "runtime")}
    log = scratch / "lab.log"
    command = [sys.executable, "course.py", "lab", "--no-browser", "--ip=127.0.0.1", *arguments]
    with log.open("wb") as stream:
        server = psutil.Popen(
            command,
            cwd=course,
            env=os.environ | own,
            stdin=subprocess.DEVNULL,
            stdout=stream,
            stderr=stream,
        )
    try:
        yield wait_for_address(server, log), course
    finally:
        stop(server)


def stop(server):
    if server.poll() is None:
        processes = [server, *server.children(recursive=True)]
        server.terminate()
        for survivor in psutil.wait_procs(processes, timeout=20)[1]:
            survivor.kill()


def wait_for_address(server, log):
    deadline = time.monotonic() + 600
    while True:
        text = log.read_text(encoding="utf-8", errors="replace")
        if address := re.search(r"http://127\.0\.0\.1:\d+/\S*token=\w+(?=\s)", text):
            return address[0]
        assert server.poll() is None and time.monotonic() < deadline, text
        time.sleep(0.2)


def wait_for_kernel(page):
    page.locator(f"{NOTEBOOK} .jp-KernelName", has_text="Python 3").wait_for()
    page.locator("#jp-main-statusbar").get_by_text("| Idle").wait_for()


def run_all(page):
    """Run ▸ Run All Cells, and wait for the end."""
    wait_for_kernel(page)
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator('.lm-Menu [data-command="runmenu:run-all"]').click()
    running = page.locator(f"{NOTEBOOK} .jp-InputPrompt", has_text="*")
    running.first.wait_for(state="attached")
    running.last.wait_for(state="detached", timeout=600_000)


def restart(page):
    """Kernel ▸ Restart Kernel."""
    page.get_by_role("menuitem", name="Kernel", exact=True).click()
    page.locator('.lm-Menu [data-command="kernelmenu:restart"]').click()
    with page.expect_response(lambda response: "/restart" in response.url):
        page.locator(".jp-Dialog .jp-mod-accept").click()
    wait_for_kernel(page)


def save(page):
    """Ctrl+S, wherever the focus is."""
    with page.expect_response(lambda r: r.request.method == "PUT" and "/api/contents/" in r.url):
        page.keyboard.press("ControlOrMeta+s")


def complaints(page):
    """The errors and warnings under the open notebook's cells."""
    stderr = '[data-mime-type="application/vnd.jupyter.stderr"]'
    return page.locator(f"{NOTEBOOK} {stderr}").all_inner_texts()
