"""The command's side of the supervisors: one for each thread that asks for a notebook's marks."""

import json
import os
import subprocess
import sys
import threading
import uuid
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import psutil

from lecture_lib.marking.running import processes
from lecture_lib.marking.running.limits import Limits

CAN_FORK = sys.platform == "linux"  # macOS has fork, but its system libraries don't survive one
ENVIRONMENT = {
    **dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"),
    "CUDA_VISIBLE_DEVICES": "-1",
    "HF_HUB_OFFLINE": "1",
    "MPLBACKEND": "Agg",
    "PYTHONHASHSEED": "0",
}


class Connection:
    def __init__(self, root: Path, fork: bool) -> None:
        self.tag = uuid.uuid4().hex
        self.child = subprocess.Popen(
            processes.python_command("supervisor", str(root)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ENVIRONMENT | {processes.TAG: self.tag},
            encoding="utf-8",
            start_new_session=True,  # Ctrl-C is for the command, which then ends this in order
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.process = psutil.Process(self.child.pid)
        self.tell({"fork": fork, "employer": os.getpid()})

    def tell(self, message: dict[str, Any]) -> None:
        with suppress(OSError):  # if it has died, no reply will come
            print(json.dumps(message), file=self.child.stdin, flush=True)

    def ask(self, job: dict[str, Any]) -> dict[str, Any] | None:
        assert self.child.stdout is not None
        self.tell(job)
        reply = self.child.stdout.readline()
        return json.loads(reply) if reply.endswith("\n") else None

    def end(self) -> None:
        """Ask it to clear up where it can be asked, and then make sure."""
        if sys.platform != "win32":
            self.child.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.child.wait(processes.PATIENCE)
        with suppress(psutil.Error):
            self.process.suspend()  # so that it starts no more runners
        processes.end_descendants(self.process, self.tag)
        self.child.kill()
        self.child.wait()
        for pipe in filter(None, [self.child.stdin, self.child.stdout]):
            with suppress(OSError):
                pipe.close()


class Pool:
    def __init__(self, root: Path, limits: Limits, fork: bool) -> None:
        self.root, self.limits, self.fork = root, limits, fork and CAN_FORK
        self.supervisors: dict[int, Connection] = {}
        self.lock = threading.Lock()
        self.closed = False

    def run(
        self, notebook: str, cells: list[str], language: str, **extras: Any
    ) -> dict[str, Any] | None:
        """None if the supervisor itself died, which says nothing about the answers.

        The extras are the numbers of the course's `slow` cells, the `folder` that the notebook
        runs in, and by their paths the text of `scripts` and the copies of other `files`.
        """
        thread = threading.get_ident()
        with self.lock:
            if self.closed:
                return None
            if thread not in self.supervisors:
                self.supervisors[thread] = Connection(self.root, self.fork)
            supervisor = self.supervisors[thread]
        job = {
            "notebook": notebook,
            "cells": cells,
            "language": language,
            "folder": "",
            "scripts": {},
            "files": {},
            "slow": [],
        }
        reply = supervisor.ask(job | extras | {"limits": asdict(self.limits)})
        with self.lock:
            if reply is None and thread in self.supervisors:
                self.supervisors.pop(thread).end()
        return reply

    def close(self) -> None:
        with self.lock:
            self.closed = True
            while self.supervisors:
                self.supervisors.popitem()[1].end()
