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
# ruff: noqa: E501
MOVED = {
    "auditing.calling.arithmetic": "probing.rounding_and_noise",
    "auditing.calling.disturbing": "probing.random_weights",
    "auditing.calling.model": "probing.subject",
    "auditing.calling.outputs": "probing.outputs",
    "auditing.calling.two_sides": "auditing.calling.encoder_decoders",
    "auditing.comparing": "probing.comparing",
    "auditing.future": "auditing.probes.future",
    "auditing.restoring": "probing.snapshot",
    "auditing.summing_up": "auditing.conclusions",
    "auditing.tracing": "probing.tracing",
    "auditing.twins": "auditing.equal_modes",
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
    "experiments.checkpoints": "experiments.random_checkpoints",
    "experiments.depth": "compatibility.depth",
    "experiments.following": "experiments.activations",
    "experiments.grammar": "compatibility.grammar",
    "experiments.surgery": "experiments.real_checkpoints",
    "experiments.suspects": "compatibility.suspects",
    "experiments.watching": "experiments.inspection",
    "grading.checks.attention": "grading.checks.lesson_01_causal_mask.attention",
    "grading.checks.block": "grading.checks.lesson_05_block_assembly.block",
    "grading.checks.block_parts": "grading.checks.lesson_05_block_assembly.block_parts",
    "grading.checks.caching": "grading.checks.lesson_06_padding_and_cache.caching",
    "grading.checks.capstone": "grading.checks.lesson_05_block_assembly.capstone",
    "grading.checks.causality": "grading.checks.lesson_01_causal_mask.masks_by_hand",
    "grading.checks.classification": "grading.checks.lesson_02_three_architectures.classification",
    "grading.checks.cross_attention": "grading.checks.lesson_03_cross_attention",
    "grading.checks.debugging": "grading.checks.lesson_08_debugging_decoders.debugging",
    "grading.checks.families": "grading.checks.lesson_07_real_models.families",
    "grading.checks.heads": "grading.checks.lesson_05_block_assembly.heads",
    "grading.checks.losses": "grading.checks.lesson_02_three_architectures.losses",
    "grading.checks.masked_softmax": "grading.checks.lesson_01_causal_mask.masked_softmax",
    "grading.checks.norms": "grading.checks.lesson_04_norm_ordering.norms",
    "grading.checks.own_model": "grading.checks.lesson_09_build_your_own.own_model",
    "grading.checks.padding": "grading.checks.lesson_06_padding_and_cache.padding",
    "grading.checks.probing": "grading.checks.lesson_08_debugging_decoders.batch_probe",
    "grading.checks.published_weights": "grading.checks.lesson_09_build_your_own.published_weights",
    "grading.checks.real_source": "grading.checks.lesson_10_reading_real_source",
    "grading.checks.residuals": "grading.checks.lesson_04_norm_ordering.residuals",
    "grading.checks.rotary": "grading.checks.lesson_07_real_models.rotary",
    "grading.checks.sampling": "grading.checks.lesson_09_build_your_own.sampling",
    "grading.checks.tensors": "grading.checks.lesson_00_tensors",
    "grading.checks.tokenizing": "grading.checks.lesson_09_build_your_own.tokenizing",
    "grading.checks.training_step": "grading.checks.lesson_09_build_your_own.training_step",
    "grading.checks.visibility": "grading.checks.lesson_02_three_architectures.visibility",
    "grading.designs": "grading.open_ended",
    "grading.diagnosis.slips": "grading.diagnosis.operation_mistakes",
    "grading.own_models": "grading.checks.lesson_09_build_your_own",
    "grading.own_models.module_faults": "grading.checks.lesson_09_build_your_own.module_faults",
    "grading.own_models.module_trials": "grading.checks.lesson_09_build_your_own.module_trials",
    "grading.own_models.part_by_part": "grading.checks.lesson_09_build_your_own.first_wrong_part",
    "grading.own_models.reference": "grading.checks.lesson_09_build_your_own.reference",
    "grading.own_models.weight_faults": "grading.checks.lesson_09_build_your_own.weight_faults",
    "grading.readings": "grading.check_reading",
    "grading.stand_ins": "grading.fallback_answers",
    "grading.transplant": "grading.swap_parts",
    "grading.traps": "grading.mistake_examples",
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
    "pretrained.one_token": "pretrained.fast",
    "pretrained.speed": "compatibility.speed",
    "pretrained.qwen": "pretrained.families.qwen",
    "pretrained.rotary": "pretrained.families.rotary",
    "pretrained.t5": "pretrained.families.t5",
    "reading.reading": "reading.read_block",
    "reading.recording": "probing.graph",
    "settings": "threads_and_seeds",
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
