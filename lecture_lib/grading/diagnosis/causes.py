"""Asking each diagnosis in turn."""

import io
import warnings
from contextlib import redirect_stdout, suppress

from lecture_lib.grading.arrays import Unreadable
from lecture_lib.grading.diagnosis import exceptions, properties, repairs
from lecture_lib.grading.diagnosis.evidence import Cause, Evidence
from lecture_lib.grading.stopping import Stopped


def unreadable_output(evidence: Evidence) -> Cause | None:
    got = evidence.misses[0].got
    return Cause(got.mistake) if isinstance(got, Unreadable) and got.mistake else None


# A repair is a proof, so it comes before what is only a symptom.
DIAGNOSES = [
    unreadable_output,
    exceptions.telling_exception,
    properties.randomness,
    properties.negation,
    properties.only_nan,
    properties.shared_rows,
    repairs.repair,
    exceptions.other_exception,
    properties.wrong_shape,
    properties.nan,
    properties.unused_argument,
    properties.mask_axis,
    properties.mask_balance,
    properties.whole_factor,
    properties.row_sums,
    properties.simple_relation,
    properties.reach,
    properties.row_factor,
]


def find_cause(evidence: Evidence) -> Cause | None:
    """None rather than a guess: a wrong name is worse than none."""
    with warnings.catch_warnings(), redirect_stdout(io.StringIO()), suppress(Stopped):
        warnings.simplefilter("ignore")
        outputs = {repr(trial.got) for trial in evidence.trials}
        if len(outputs) == 1 and not isinstance(evidence.trials[0].got, BaseException):
            return None  # one constant for every input is no attempt at the task
        return next(filter(None, (diagnose(evidence) for diagnose in DIAGNOSES)), None)
    return None  # the time ran out in our search, not in the answer
