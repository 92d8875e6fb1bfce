"""The process that starts a runner for each notebook, and holds it to the limits from outside.

It takes a job as a line of JSON and answers with one. Where runners are forked, it imports torch
and starts IPython once for all of them. It never computes with torch, so there is no thread pool
for a fork to break.
"""

import gc
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from lecture_lib.grading.result import FAILED, PASSED
from lecture_lib.language import set_language
from lecture_lib.marking.running import limits as stops
from lecture_lib.marking.running import machine_failures, processes
from lecture_lib.marking.running.limits import Limits
from lecture_lib.marking.text import Note

MOST_STOPS = 10
GLANCE, LOOK = 0.004, 0.1  # seconds between reading events, and between measuring
LONGEST_START = 600  # seconds for importing torch


@dataclass
class Progress:
    """What a runner reported before it finished or was ended."""

    step: dict[str, Any] = field(default_factory=lambda: {"kind": "start", "cpu": 0})
    stop: str | None = None  # why it ended early
    results: list[list[Any]] = field(default_factory=list)
    findings: dict[str, Any] = field(
        default_factory=dict
    )  # notes, prose, missing packages and so on
    disk_was_full: bool = False


def read_event(line: bytes) -> dict[str, Any]:
    """Anything that the runner would not write means that the notebook has broken it."""
    with suppress(ValueError):
        event = json.loads(line)
        if isinstance(event, dict) and event.keys() & {
            "ready",
            "step",
            "result",
            "findings",
            "stop",
        }:
            return event
    return {"stop": stops.CRASHED}


def lay_out(job: dict[str, Any], scratch: Path) -> int:
    """Put the student's other files around the notebook's folder, and return their size."""
    (scratch / job["folder"]).mkdir(parents=True)
    size = 0
    for name in [*job["scripts"], *job["files"]]:
        try:
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            if name in job["scripts"]:
                (scratch / name).write_text(job["scripts"][name], encoding="utf-8")
            else:
                shutil.copyfile(job["files"][name], scratch / name)
            size += stops.size_of(str(scratch / name))
        except OSError as error:  # if the system refuses a name, the notebook will miss the file
            if error.errno in machine_failures.NO_ROOM:
                raise
    return size


class Supervisor:
    def __init__(self, root: Path, fork: bool, employer: psutil.Process) -> None:
        self.root, self.fork, self.employer = root, fork, employer
        self.me = psutil.Process()
        adopts = fork and processes.adopt_orphans()
        self.tag = None if adopts else os.environ[processes.TAG]

    def attempt(self, job: dict[str, Any]) -> Progress:
        folder = Path(tempfile.mkdtemp(dir=self.root))
        child = pid = None
        try:
            job = job | {
                "limits": job["limits"] | {"given_bytes": lay_out(job, folder / "scratch")}
            }
            (folder / "job.json").write_text(json.dumps(job), encoding="ascii")
            (folder / "events.jsonl").touch()
            if self.fork:
                pid = self._forked(folder)
            else:
                command = processes.python_command("runner", str(folder))
                quiet = subprocess.DEVNULL
                child = subprocess.Popen(command, stdin=quiet, stdout=quiet, start_new_session=True)
                pid = child.pid
            progress = self._watch(psutil.Process(pid), folder, Limits(**job["limits"]))
            progress.disk_was_full = machine_failures.is_full(folder / "scratch")
            return progress
        finally:
            if pid and sys.platform != "win32":
                with suppress(OSError):  # all at once, so that none can start another
                    os.killpg(pid, signal.SIGKILL)
            self.end_all()
            if child:
                child.wait()
            shutil.rmtree(folder, ignore_errors=True)

    def end_all(self) -> None:
        processes.end_descendants(self.me, self.tag)
        processes.reap_children()

    def _forked(self, folder: Path) -> int:
        from lecture_lib.marking.running import runner

        assert sys.platform != "win32"
        if pid := os.fork():
            return pid
        try:
            os.setsid()
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            processes.end_with_parent()
            runner.main(folder)
        finally:
            os._exit(1)

    def _watch(self, child: psutil.Process, folder: Path, limits: Limits) -> Progress:
        attempt, unread, baseline, python = Progress(), b"", 0, child
        began = looked = time.monotonic()
        with (folder / "events.jsonl").open("rb", buffering=0) as events:
            while True:
                time.sleep(GLANCE)
                # Measure first and read afterwards, so that the step read is the step measured.
                now, used = time.monotonic(), None
                if now - looked > LOOK:
                    looked, used = now, self._usage(python)
                    if not processes.is_alive(self.employer):
                        raise SystemExit
                alive = processes.is_alive(child)
                *lines, unread = (unread + (events.read() or b"")).split(b"\n")
                for event in map(read_event, lines):
                    if "stop" in event:
                        attempt.stop = event["stop"]
                        return attempt
                    if "ready" in event:  # on Windows, the child is only Python's launcher
                        baseline = event["ready"]["memory"]
                        with suppress(psutil.Error):
                            python = psutil.Process(event["ready"]["pid"])
                    elif "step" in event:
                        attempt.step, began, used = event["step"], now, None
                    elif "result" in event:
                        attempt.results.append(event["result"])
                    else:
                        attempt.findings = event["findings"]
                if not alive:
                    was_killed = sys.platform != "win32" and child.wait() == -signal.SIGKILL
                    attempt.stop = stops.KILLED if was_killed else stops.CRASHED
                elif attempt.step["kind"] == "start":
                    attempt.stop = stops.TIMEOUT if now - began > LONGEST_START else None
                elif used:
                    cpu, memory = used
                    late = None
                    if cpu - attempt.step["cpu"] > limits.seconds:
                        late = stops.TIMEOUT
                    elif now - began > limits.seconds * limits.waiting_factor:
                        late = stops.STALLED
                    attempt.stop = limits.exceeded(memory - baseline, folder / "scratch") or late
                if attempt.stop:
                    return attempt

    def _usage(self, python: psutil.Process) -> tuple[float, int] | None:
        """The runner's CPU seconds, and the memory of all that runs under this supervisor."""
        family = processes.descendants(self.me)
        too_many = sum(map(processes.is_alive, family)) > stops.MOST_PROCESSES
        memory = sys.maxsize if too_many else processes.memory_of(family)
        try:
            return sum(python.cpu_times()[:2]), memory
        except psutil.Error:
            return None


def mark(supervisor: Supervisor, job: dict[str, Any]) -> dict[str, Any]:
    """Start afresh after each stop, without the step to blame and keeping what is settled.

    The reply has `machine` if the marker's machine may be the cause of an answer's failure.
    """
    limits = Limits(**job["limits"])
    results: dict[str, list[Any]] = {}
    stopped: dict[str, Note] = {}  # by the key of the step
    reasons: list[str] = []
    machine = None
    while True:
        try:
            attempt = supervisor.attempt(job | {"stopped": stopped, "settled": list(results)})
        except OSError as error:
            is_full = error.errno in machine_failures.NO_ROOM
            return {"machine": machine_failures.DISK_FULL if is_full else [str(error)] * 2}
        results |= {name: result for name, *result in attempt.results}
        step, reason = attempt.step, attempt.stop
        machine = machine or machine_failures.BY_STOP.get(reason or "")
        said = str([attempt.findings.get("errors"), attempt.results])
        if attempt.disk_was_full or machine_failures.NO_ROOM_WORDS.search(said):
            machine = machine_failures.DISK_FULL
        if reason is None:
            notes = [*stopped.values(), *attempt.findings["notes"]]
            reply = attempt.findings | {"results": results, "stops": reasons, "notes": notes}
            all_passed = all(status == PASSED for status, *_ in results.values())
            return reply | ({"machine": machine} if machine and not all_passed else {})
        if step["kind"] == "start":
            return {"machine": machine or machine_failures.DIED}
        n_statements = sum(not key.isidentifier() for key in stopped)
        if step["kind"] == "read" or n_statements > MOST_STOPS or step["key"] in stopped:
            why = limits.explain(reason, Note("Its code ", "其中的代码"))
            return {"machine": machine} if machine else {"unreadable": why}
        stopped[step["key"]] = limits.explain(reason, Note(*step["subject"]))
        reasons.append(reason)
        if step["kind"] == "check":
            set_language(job["language"])
            results[step["key"]] = [FAILED, None, str(stopped[step["key"]])]


def main(root: Path) -> None:
    settings = json.loads(sys.stdin.readline())
    supervisor = Supervisor(root, settings["fork"], psutil.Process(settings["employer"]))

    def leave(*signal_details: object) -> None:
        supervisor.end_all()
        os._exit(0)

    signal.signal(signal.SIGTERM, leave)
    if supervisor.fork:
        from lecture_lib.marking.running.runner import warm_up

        warm_up()
        gc.freeze()  # or each runner's collector would touch, and so copy, every page
    with suppress(SystemExit, BrokenPipeError):
        for line in sys.stdin:
            print(json.dumps(mark(supervisor, json.loads(line))), flush=True)
    # The command ends its supervisors itself, so it has died, and left this to clear up.
    shutil.rmtree(root, ignore_errors=True)
