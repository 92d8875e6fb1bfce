"""The paths under which earlier releases had their modules. Each still imports, as the new module.

Saved notebooks, pickled models and instructors' own checks name these paths. When you move a
module, add it here, and correct any row that led to it.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

PREFIX = "lecture_lib."
COURSE = Path(__file__).parents[2]
MOVED = {
    "auditing.future": "auditing.probes.future",
    "authoring.badges": "authoring.handouts.badges",
    "authoring.build": "authoring.notebooks.build",
    "authoring.carrying": "authoring.handouts.merge_answers",
    "authoring.catalog": "authoring.notebooks.catalog",
    "authoring.execution": "authoring.notebooks.execution",
    "authoring.guards": "authoring.notebooks.guards",
    "authoring.handout": "authoring.handouts.contents",
    "authoring.launching": "authoring.handouts.launch_urls",
    "authoring.signing": "authoring.notebooks.signing",
    "authoring.site_pages": "authoring.site.pages",
    "authoring.site_questions": "authoring.site.questions",
    "authoring.site_settings": "authoring.site.sphinx_settings",
    "authoring.slides": "authoring.notebooks.slides",
    "authoring.sources": "authoring.notebooks.sources",
    "authoring.working_copy": "authoring.handouts.updating",
    "display.cache_widget": "compatibility.widgets",
    "display.depth_widget": "compatibility.widgets",
    "display.mask_widgets": "compatibility.widgets",
    "marking.archives": "marking.intake.archives",
    "marking.cells": "marking.running.cells",
    "marking.feedback": "marking.results.feedback",
    "marking.file_names": "marking.intake.file_names",
    "marking.likeness": "marking.results.signs_of_copying",
    "marking.limits": "marking.running.limits",
    "marking.manual": "marking.results.manual",
    "marking.notebooks": "marking.intake.notebooks",
    "marking.originals": "marking.running.undo_patches",
    "marking.pages": "marking.results.pages",
    "marking.papers": "marking.one_file",
    "marking.pool": "marking.running.pool",
    "marking.processes": "marking.running.processes",
    "marking.prose": "marking.intake.prose",
    "marking.report": "marking.results.report",
    "marking.roster": "marking.intake.roster",
    "marking.runner": "marking.running.runner",
    "marking.scores": "marking.results.scores",
    "marking.scripts": "marking.intake.scripts",
    "marking.session": "marking.running.execution",
    "marking.shell": "marking.running.shell",
    "marking.store": "marking.results.store",
    "marking.student_marks": "marking.results.student_marks",
    "marking.submissions": "marking.intake.submissions",
    "marking.supervisor": "marking.running.supervisor",
    "marking.uploads": "marking.results.uploads",
    "pretrained.bert": "pretrained.families.bert",
    "pretrained.family": "pretrained.families.family",
    "pretrained.gpt1": "pretrained.families.gpt1",
    "pretrained.gpt2": "pretrained.families.gpt2",
    "pretrained.gpt_neox": "pretrained.families.gpt_neox",
    "pretrained.llama": "pretrained.families.llama",
    "pretrained.qwen": "pretrained.families.qwen",
    "pretrained.rotary": "pretrained.families.rotary",
    "pretrained.t5": "pretrained.families.t5",
}


def new_path(name: str) -> str | None:
    """Where the module of this full name has gone, or None if it has not moved."""
    moved = MOVED.get(name.removeprefix(PREFIX)) if name.startswith(PREFIX) else None
    return PREFIX + moved if moved else None


class OldPaths:
    """An import hook. It leaves alone a file that someone changed, and so kept, at an old path."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if new_path(name) is None or (COURSE / f"{name.replace('.', '/')}.py").exists():
            return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python's own empty module will do, since the next method replaces it."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(str(new_path(module.__name__)))
