"""Our link, followed into a real JupyterHub with nbgitpuller, all on this machine."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest

from lecture_lib.cli import main
from tests.browser.lab import NOTEBOOK, complaints, stop, wait_for_kernel
from tests.browser.serving import serve
from tests.copies import ROOT, commit_all

pytestmark = pytest.mark.browser


def free_addresses(n):
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(n)]
        return [f"http://127.0.0.1:{server.getsockname()[1]}" for server in servers]


@contextmanager
def start_hub(scratch):
    tools = [Path(sys.executable).parent, ROOT / ".venv/proxy/node_modules/.bin"]
    path = os.pathsep.join([*map(str, tools), os.environ["PATH"]])
    if not shutil.which("configurable-http-proxy", path=path):
        pytest.skip("needs configurable-http-proxy, which .ci/run installs")
    public, inner, proxy = free_addresses(3)
    settings = {
        "JupyterHub": {
            "bind_url": public,
            "hub_bind_url": inner,
            "authenticator_class": "dummy",
            "spawner_class": "simple",
        },
        "ConfigurableHTTPProxy": {"api_url": proxy},
        "Authenticator": {"allow_all": True},
        "SimpleLocalProcessSpawner": {"home_dir_template": str(scratch / "{username}")},
        "Spawner": {
            "args": ["--allow-root"],
            "http_timeout": 600,
            "environment": {"NBGITPULLER_DEPTH": "0"},  # a plain file server gives no shallow clone
        },
    }
    (scratch / "hub.json").write_text(json.dumps(settings), encoding="utf-8")
    log = scratch / "hub.log"
    with log.open("wb") as stream:
        hub = psutil.Popen(
            [sys.executable, "-m", "jupyterhub", "-f", "hub.json"],
            cwd=scratch,
            env=os.environ | {"PATH": path},
            stdin=subprocess.DEVNULL,
            stdout=stream,
            stderr=stream,
        )
    try:
        deadline = time.monotonic() + 600
        while b"JupyterHub is now running" not in log.read_bytes():
            assert hub.poll() is None and time.monotonic() < deadline, log.read_bytes()
            time.sleep(0.2)
        yield public
    finally:
        stop(hub)


@pytest.mark.exhaustive
def test_the_link_to_a_repository_ending_in_git_opens_lesson_1_and_it_runs(tmp_path, page):
    handout, served = tmp_path / "handout", tmp_path / "served"
    assert main(["init", str(handout), "--lessons", "1", "--no-solutions"]) == 0
    with serve(served) as files, start_hub(tmp_path) as hub:
        assert main(["links", f"{files}/course.git", "--hub", hub, "--root", str(handout)]) == 0
        commit_all(handout)
        subprocess.run(["git", "clone", "-q", "--bare", handout, served / "course.git"], check=True)
        subprocess.run(["git", "update-server-info"], cwd=served / "course.git", check=True)
        readme = (handout / "README.md").read_text(encoding="utf-8")

        page.goto(re.search(r"\(([^()]*git-pull[^()]*notebooks%2F01_[^()]*)\)", readme)[1])
        page.get_by_label("Username").fill("student")
        page.keyboard.press("Enter")
        page.locator(f"{NOTEBOOK} h1", has_text="The causal mask").wait_for()
        wait_for_kernel(page)
        cell = page.locator(f"{NOTEBOOK} .jp-CodeCell").first
        cell.locator(".cm-content").click()
        page.keyboard.press("ControlOrMeta+End")
        page.keyboard.insert_text("\nprint('visible:', int(causal_mask(3).sum()))")
        page.keyboard.press("ControlOrMeta+Enter")
        page.get_by_text("visible: 6").wait_for()
        assert complaints(page) == []
        assert (tmp_path / "student/course/notebooks/01_causal_mask.ipynb").exists()
