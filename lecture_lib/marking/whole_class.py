"""Marking a class, from the submissions to the files that the instructor opens."""

import itertools
import tempfile
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from filelock import FileLock, Timeout
from tqdm import tqdm

from lecture_lib.files import write_atomically
from lecture_lib.language import set_language
from lecture_lib.marking.assignment import Assignment
from lecture_lib.marking.intake.archives import File, Unpacker, tidy
from lecture_lib.marking.intake.file_names import own_name
from lecture_lib.marking.intake.roster import Roster, Student
from lecture_lib.marking.intake.submissions import Submission, group_by_student, unwrapped
from lecture_lib.marking.one_file import Examiner, exercise_ids
from lecture_lib.marking.results import uploads
from lecture_lib.marking.results.feedback import feedback_page, page_names
from lecture_lib.marking.results.manual import TOTAL, ManualMarks
from lecture_lib.marking.results.report import Tally, class_report, prose_page
from lecture_lib.marking.results.scores import Score, score
from lecture_lib.marking.results.store import Store, in_use
from lecture_lib.marking.results.student_marks import Marks, combine, latest
from lecture_lib.marking.running.limits import Limits
from lecture_lib.marking.running.pool import Pool
from lecture_lib.marking.sheets import Row, as_text, sheet


@dataclass(frozen=True)
class Outputs:
    gradebook: Path

    def beside(self, ending: str) -> Path:
        return self.gradebook.with_name(f"{self.gradebook.stem}_{ending}")

    feedback = property(lambda self: self.beside("feedback"))
    feedback_zip = property(lambda self: self.beside("feedback.zip"))
    report = property(lambda self: self.beside("report.html"))
    prose = property(lambda self: self.beside("prose.html"))
    manual = property(lambda self: self.beside("manual.csv"))
    upload = property(lambda self: self.beside("upload.csv"))
    saved = property(lambda self: self.beside("resume"))

    def refuse_overlap(self, source: Path) -> None:
        if self.gradebook.is_dir() or self.gradebook.suffix.lower() in (".xlsx", ".xls", ".ipynb"):
            raise ValueError(f"--out names a CSV file, such as grades.csv, not {self.gradebook}.")
        source = source.resolve()
        for path in (self.gradebook, self.feedback, self.feedback_zip, self.report, self.saved):
            if path.resolve().is_relative_to(source) or source.is_relative_to(path.resolve()):
                raise ValueError(
                    f"{path} would be written among the submissions, which are never changed. "
                    f"Choose an --out outside {source}."
                )


@dataclass(frozen=True)
class Settings:
    limits: Limits
    jobs: int
    fork: bool
    archive_mb: float
    language: str  # the instructor's
    assignment: Assignment
    roster: Roster | None


@dataclass
class Summary:
    tally: Tally
    ignored: list[str]
    n_earlier: int  # uploads that only earlier runs saw
    n_reused: int = 0
    waiting: list[str] = field(default_factory=list)  # the students whose total is not final
    backups: list[Path] = field(default_factory=list)


def marked(
    submissions: Sequence[Submission], examiner: Examiner, jobs: int
) -> Generator[tuple[Submission, Marks], None, None]:
    """As they finish. Only a few students are in hand at a time."""

    def mark(submission: Submission) -> tuple[Submission, Marks]:
        papers = [examiner.mark(file, submission.scripts) for file in submission.files]
        papers = latest(papers, [file.run for file in submission.files])
        return submission, combine(submission, papers, examiner.ids)

    waiting = iter(submissions)
    running: set[Future[tuple[Submission, Marks]]] = set()
    # The pool closes first, which frees any thread that is waiting for a notebook.
    with ThreadPoolExecutor(jobs) as threads, closing(examiner.pool):
        while True:
            batch = itertools.islice(waiting, 2 * jobs - len(running))
            running |= {threads.submit(mark, submission) for submission in batch}
            if not running:
                return
            # Without a timeout, Windows would not deliver Ctrl-C.
            done, running = wait(running, timeout=0.5, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in done)


def uploads_in(source: Path, scratch: Path, archive_mb: float) -> list[File]:
    notebooks = list(exercise_ids())
    files = unwrapped(Unpacker(scratch, archive_mb).files(source), notebooks)
    if not any(file.is_work or file.is_script for file in files):
        raise ValueError(f"{source} holds no notebook (.ipynb file).")
    # Marked on its own, ann/01_causal_mask.ipynb has only the folder to say whose it is.
    whole = source.resolve()
    folder = whole if whole.is_dir() or whole.suffix.lower() == ".zip" else whole.parent
    name = tidy(folder.name.removesuffix(".zip"))
    is_nameless = [
        len(f.parts) == f.depth + 1 and not own_name(f.parts[-1], notebooks) for f in files
    ]
    return [
        replace(f, source_name=name) if n else f for f, n in zip(files, is_nameless, strict=True)
    ]


def grade_class(source: Path, outputs: Outputs, settings: Settings) -> Summary:
    outputs.refuse_overlap(source)
    if settings.roster and settings.roster.platform == "moodle":
        uploads.grade_column(settings.roster)  # refuse a sheet before the work, not after it
    with tempfile.TemporaryDirectory(prefix="lecture-", ignore_cleanup_errors=True) as temporary:
        files = uploads_in(source, Path(temporary), settings.archive_mb)
        outputs.saved.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(outputs.saved / "lock", timeout=0):
                store = Store(outputs.saved)
                run = Run(store.with_earlier(files, source), store, outputs, settings)
                try:
                    run.mark(Pool(Path(temporary), settings.limits, settings.fork))
                    return run.write()
                finally:
                    store.save_stamps()
        except Timeout:
            raise ValueError(
                f"Another run is writing {outputs.gradebook}. Wait for it, or choose another --out."
            ) from None


class Run:
    def __init__(
        self, files: list[File], store: Store, outputs: Outputs, settings: Settings
    ) -> None:
        self.store, self.outputs, self.settings = store, outputs, settings
        self.submissions, ignored = group_by_student(files, list(exercise_ids()), settings.roster)
        self.manual = ManualMarks(outputs.manual, settings.assignment, self.submissions)
        self.pages = page_names(submission.student for submission in self.submissions)
        n_earlier = sum(file.is_earlier and file.is_work for file in files)
        self.summary = Summary(
            Tally(settings.assignment), ignored, n_earlier, backups=store.backups
        )
        self.scores: dict[str, tuple[float | None, list[float | None], list[str]]] = {}
        self.final: dict[Student, tuple[float, str]] = {}

    def mark(self, pool: Pool) -> None:
        examiner = Examiner(pool, self.settings.language, self.store)
        with closing(marked(self.submissions, examiner, self.settings.jobs)) as results:
            n = len(self.submissions)
            for submission, marks in tqdm(results, total=n, unit="student", mininterval=0.5):
                entries = self.manual.entries[marks.student]
                self.add(submission, marks, score(marks, self.settings.assignment, entries))
        self.store.save_uploads()
        self.summary.n_reused = len(examiner.reused)

    def add(self, submission: Submission, marks: Marks, points: Score) -> None:
        languages = [paper.language for paper in marks.papers if paper.results]
        set_language(next(filter(None, languages), self.settings.language))
        page = feedback_page(marks, points, self.settings.assignment)
        self.store.write(self.outputs.feedback / self.pages[marks.student], page)
        self.summary.tally.add(marks, points)
        whole = not marks.results and points.waiting  # then one row is asked for, not one an item
        waiting = [TOTAL] if whole else points.waiting
        self.scores[marks.student] = points.total, list(points.points.values()), waiting
        for item in waiting:
            self.manual.ask_for(submission, item, marks.prose.get(item, marks.status))
        if waiting:
            self.summary.waiting.append(marks.student)
        elif submission.listed and points.total is not None:
            self.final[submission.listed] = points.total, points.comments.get(TOTAL, "")

    def gradebook(self) -> list[Row]:
        assignment, everyone = self.settings.assignment, self.submissions
        is_set = assignment.title is not None
        further: dict[str, Row] = {}  # after the columns that every gradebook has
        if any(submission.student_id for submission in everyone):
            further["student_id"] = [as_text(submission.student_id) for submission in everyone]
        if any(submission.late for submission in everyone):
            further["late"] = ["late" if submission.late else "" for submission in everyone]
        if is_set:
            further["out_of"] = [assignment.maximum] * len(everyone)
            further["waiting"] = [" ".join(self.scores[s.student][2]) for s in everyone]
        rows: list[Row] = [["student", "status", "total", *assignment.points, *further]]
        for n, submission in enumerate(everyone):
            total, points, _ = self.scores[submission.student]
            status = as_text(self.summary.tally.students[submission.student])
            rest = [cells[n] for cells in further.values()]
            rows.append([as_text(submission.student), status, total, *points, *rest])
        return rows

    def write(self) -> Summary:
        outputs, roster, write = self.outputs, self.settings.roster, self.store.write
        set_language(self.settings.language)
        links = {student: f"{outputs.feedback.name}/{name}" for student, name in self.pages.items()}
        write(outputs.report, class_report(self.summary.tally, links))
        write(outputs.prose, prose_page(self.summary.tally, outputs.manual.name))
        write(outputs.gradebook, sheet(self.gradebook()))
        returned = [(s, self.pages[s.student]) for s in self.submissions if s.uploads]
        named = {
            uploads.name_in_zip(s, roster, page): outputs.feedback / page for s, page in returned
        }
        write(outputs.feedback_zip, uploads.zipped(list(named.items())))
        if roster and roster.platform != "list":
            final = {
                student: self.final[student] for student in roster.students if student in self.final
            }
            title = self.settings.assignment.title or outputs.gradebook.stem
            is_canvas = roster.platform == "canvas"
            rows = (
                uploads.for_canvas(roster, title, final)
                if is_canvas
                else uploads.for_moodle(roster, final)
            )
            write(outputs.upload, sheet(rows))
        if (content := self.manual.content()) is not None:
            try:
                write_atomically(outputs.manual, content)
            except PermissionError:
                raise in_use(outputs.manual) from None
        return self.summary
