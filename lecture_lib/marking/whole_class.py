"""Marking a class: store what has come, and work out every output from all that is stored."""

import itertools
import tempfile
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout
from tqdm import tqdm

from lecture_lib.files import write_atomically
from lecture_lib.language import tr
from lecture_lib.marking.assignment import Assignment
from lecture_lib.marking.catalogue import Catalogue, as_json
from lecture_lib.marking.intake.directory import Directory
from lecture_lib.marking.intake.earlier_releases import carry_over, read_gradebook, unquoted
from lecture_lib.marking.intake.files import File
from lecture_lib.marking.intake.roster import Roster
from lecture_lib.marking.intake.roster_files import roster_as_json, roster_from_json
from lecture_lib.marking.intake.sources import uploads_in
from lecture_lib.marking.intake.stored_files import StoredFiles
from lecture_lib.marking.intake.submissions import Submission, group_by_student
from lecture_lib.marking.one_file import Examiner
from lecture_lib.marking.results.class_marks import ClassMarks
from lecture_lib.marking.results.last_run import Shown, by_todays_names, read_last_run
from lecture_lib.marking.results.manual import ManualMarks
from lecture_lib.marking.results.outputs import Outputs
from lecture_lib.marking.results.statuses import ABSENT
from lecture_lib.marking.results.store import Store
from lecture_lib.marking.results.student_marks import Marks, combine
from lecture_lib.marking.results.summary import Summary
from lecture_lib.marking.results.uploads import grade_column
from lecture_lib.marking.running.limits import Limits
from lecture_lib.marking.running.pool import Pool
from lecture_lib.marking.text import Note, Unreadable

ROSTER_KEPT = Note(
    "No --roster was given, so the last one was used.",
    "没有给出 --roster，所以沿用了上一次的名单。",
)


@dataclass(frozen=True)
class Settings:
    limits: Limits
    jobs: int
    fork: bool
    archive_mb: float
    language: str  # the instructor's
    course: Catalogue
    assignment: Assignment
    roster: Roster | None
    encoding: str | None  # of the instructor's files, where they are not Unicode


def marks_of(submission: Submission, examiner: Examiner) -> Marks:
    return combine(submission, examiner.latest_papers(submission), examiner.ids)


def marked(
    submissions: Sequence[Submission], examiner: Examiner, jobs: int
) -> Generator[tuple[Submission, Marks], None, None]:
    """As they finish. Only a few students are in hand at a time."""
    waiting = iter(submissions)
    running: dict[Future[Marks], Submission] = {}
    # The pool closes first, which frees any thread that is waiting for a notebook.
    with ThreadPoolExecutor(jobs) as threads, closing(examiner.pool):
        while True:
            batch = itertools.islice(waiting, 2 * jobs - len(running))
            running |= {threads.submit(marks_of, each, examiner): each for each in batch}
            if not running:
                return
            # Without a timeout, Windows would not deliver Ctrl-C.
            done, _ = wait(running, timeout=0.5, return_when=FIRST_COMPLETED)
            yield from ((running.pop(future), future.result()) for future in done)


def grade_class(source: Path, outputs: Outputs, settings: Settings) -> Summary:
    outputs.refuse_overlap(source)
    if settings.roster and settings.roster.platform == "moodle":
        grade_column(settings.roster)  # refuse a sheet before the work, not after it
    with tempfile.TemporaryDirectory(prefix="lecture-", ignore_cleanup_errors=True) as temporary:
        files = uploads_in(source, Path(temporary), settings.archive_mb, list(settings.course.ids))
        outputs.saved.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(outputs.saved / "lock", timeout=0):
                outputs.read_stamps()
                try:
                    pool = Pool(Path(temporary), settings.limits, settings.fork)
                    return run(source, files, pool, outputs, settings)
                finally:
                    outputs.save_stamps()
        except Timeout:
            raise Unreadable(
                f"Another run is writing {outputs.gradebook}. Wait for it, or use another --out.",
                f"另一次运行正在写 {outputs.gradebook}。请等它结束，或换一个 --out。",
            ) from None


def run(source: Path, new: list[File], pool: Pool, outputs: Outputs, settings: Settings) -> Summary:
    course, saved_roster = settings.course, outputs.saved / "roster.json"
    write_atomically(outputs.catalogue, as_json(course))
    stored = StoredFiles(outputs.saved)
    carry_over(stored, outputs.saved, outputs.gradebook, course)
    this_run = stored.keep(new, source)
    summary = Summary()
    if settings.roster:
        write_atomically(saved_roster, roster_as_json(settings.roster))
    elif saved_roster.exists():
        settings = replace(settings, roster=roster_from_json(saved_roster))
        summary.remarks.append(ROSTER_KEPT)

    submissions, ignored = group_by_student(stored.everything(), list(course.ids), settings.roster)
    summary.ignored = [file.name for file in ignored if this_run in file.runs]
    directory, store = Directory(submissions), Store(outputs.saved / "results")
    examiner = Examiner(pool, settings.language, course, store)
    if outputs.last_run.exists():
        earlier = read_last_run(outputs.last_run)
    else:
        earlier = shown_before_this_release(stored, directory, examiner, outputs, settings.roster)
    manual = ManualMarks(outputs.manual, settings.assignment, directory, course, settings.encoding)
    shown = by_todays_names(earlier, directory)
    whole = ClassMarks(
        submissions, directory, settings.assignment, course, manual, shown, outputs, summary
    )
    with closing(marked(submissions, examiner, settings.jobs)) as results:
        for submission, marks in tqdm(
            results, total=len(submissions), unit=tr("student", "人"), mininterval=0.5
        ):
            whole.add(submission, marks, examiner.checks, this_run)
    summary.n_reused = len(examiner.reused)
    whole.write(settings.roster)
    store.forget_the_rest()
    return summary


def shown_before_this_release(
    stored: StoredFiles,
    directory: Directory,
    examiner: Examiner,
    outputs: Outputs,
    roster: Roster | None,
) -> list[Shown]:
    """From the gradebook, and from the marks that were carried over. A first run has neither."""
    rows = read_gradebook(outputs.gradebook)
    carried = stored.everything(only_carried=True)
    versions = {
        each.student: marks_of(each, examiner).versions
        for each in (group_by_student(carried, list(examiner.ids), roster)[0] if carried else ())
    }
    totals = {row["student"]: row for row in rows}
    shown = [
        Shown(unquoted(name), row.get("student_id", ""), row["total"])
        for name, row in totals.items()
    ]
    by_name = by_todays_names([Shown(name, versions=v) for name, v in versions.items()], directory)
    for name, each in by_todays_names(shown, directory).items():
        each.versions = by_name[name].versions if name in by_name else {}
    came = [
        each for each, row in zip(shown, totals.values(), strict=True) if row["status"] != ABSENT
    ]
    lost = [each.student for each in came if not directory.find(each.student, each.student_id)]
    if lost and not carried:
        names = ", ".join(lost[:10]) + (" …" if lost[10:] else "")
        raise Unreadable(
            f"{outputs.gradebook} has marks for {names}, whose files are not in this run or in "
            f"{outputs.saved}. It was left as it is. Restore that folder, or mark their files too. "
            "To start from the beginning, move the gradebook away or choose another --out.",
            f"{outputs.gradebook} 里有 {names} 的成绩，但本次运行和 {outputs.saved} 里都没有他们的"
            "文件，所以没有改动它。请恢复那个文件夹，或者把他们的文件也批改一遍。"
            "如果想从头开始，请移走成绩册，或换一个 --out。",
        )
    return shown
