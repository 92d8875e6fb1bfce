"""The marks of a whole class, put together one student at a time and then written out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from lecture_lib.language import get_language, set_language
from lecture_lib.marking.assignment import Assignment
from lecture_lib.marking.catalogue import Catalogue
from lecture_lib.marking.intake.attempts import attempts_in
from lecture_lib.marking.intake.directory import Directory
from lecture_lib.marking.intake.roster import Roster, Student
from lecture_lib.marking.intake.submissions import Submission
from lecture_lib.marking.results import statuses, uploads
from lecture_lib.marking.results.feedback import feedback_page, page_names
from lecture_lib.marking.results.feedback_zip import Member, member_for, zipped
from lecture_lib.marking.results.last_run import Shown, reasons, save_last_run, version_of
from lecture_lib.marking.results.lateness import Deadlines, Lateness
from lecture_lib.marking.results.manual import DAYS_LATE, TOTAL, Entry, ManualMarks, Scored
from lecture_lib.marking.results.outputs import Outputs, on_this_system, replace_file
from lecture_lib.marking.results.report import Tally, class_report, prose_page
from lecture_lib.marking.results.scores import Score, score
from lecture_lib.marking.results.student_marks import Marks
from lecture_lib.marking.results.summary import Summary
from lecture_lib.marking.sheets import Row, as_text, number, sheet
from lecture_lib.marking.text import digest

ATTEMPTS_HEADER = ["student", "file", "time", "time_from", "counts", "copy"]


class Line(NamedTuple):
    """What the gradebook needs of one student."""

    status: str
    total: float | None
    points: list[float | None]
    waiting: list[str]
    lateness: Lateness
    penalty: float


class ClassMarks:
    def __init__(
        self,
        submissions: Sequence[Submission],
        directory: Directory,
        assignment: Assignment,
        course: Catalogue,
        manual: ManualMarks,
        earlier: Mapping[str, Shown],
        outputs: Outputs,
        summary: Summary,
    ) -> None:
        self.submissions, self.assignment, self.course = submissions, assignment, course
        self.manual, self.earlier, self.outputs, self.summary = manual, earlier, outputs, summary
        self.notebooks = {name: item.notebook for name, item in course.items.items()}
        self.deadlines = Deadlines(assignment, submissions, directory)
        self.pages = page_names(submission.student for submission in submissions)
        self.tally = summary.tally = Tally(assignment)
        self.lines: dict[str, Line] = {}
        self.shown: dict[str, Shown] = {}
        self.attempts: dict[str, list[Row]] = defaultdict(list)
        self.final: dict[Student, tuple[float, str]] = {}
        summary.warnings += self.deadlines.warnings
        summary.gone = [shown for name, shown in earlier.items() if name not in self.pages]

    def add(self, submission: Submission, marks: Marks, checks: str, this_run: int) -> None:
        student, scored = marks.student, Scored()
        entries = {item: self.entry(marks, item, scored) for item in self.manual.rows[student]}
        wanted = {None, *map(self.notebooks.get, self.assignment.points)}
        papers = {a: paper for a, paper in marks.counted.items() if paper.notebook in wanted}
        used = {name for paper in papers.values() for name in paper.uses}
        helpers = attempts_in(file for file in submission.uploads if file.hash in used)
        is_resubmitted = len(attempts_in(submission.files)) > len(marks.counted)
        lateness = self.deadlines.lateness(submission, [*papers, *helpers], is_resubmitted)
        points = score(marks, self.assignment, entries, lateness, self.course)
        self.write_page(marks, points)
        is_whole = not marks.results and points.waiting  # then one row is asked for, not many
        waiting = [TOTAL] if is_whole else points.waiting
        for item in waiting:
            self.manual.ask_for(submission, item, self.asked_about(marks, item)[1])
        if submission.listed and points.total is not None and not waiting:
            self.final[submission.listed] = points.total, points.comments.get(TOTAL, "")
        self.tally.add(marks, points, waiting, submission.remarks)
        marked = list(points.points.values())
        self.lines[student] = Line(
            marks.status, points.total, marked, waiting, points.lateness, points.penalty
        )
        self.list_attempts(submission, marks, this_run)
        causes = {
            "manual": digest(
                sorted((i, e.score) for i, e in entries.items() if e.score is not None)
            ),
            "assignment": digest(self.assignment.points),
            "lateness": digest(self.assignment.percent_per_day * (points.lateness.days or 0)),
            "checks": checks,
        }
        total = "" if points.total is None else number(points.total)
        now = self.shown[student] = Shown(
            student, submission.student_id, total, marks.versions, scored, causes
        )
        before = self.earlier.get(student)
        if self.earlier and total != (old := before.total if before else ""):
            self.summary.changes[student] = old, total, reasons(before, now)

    def asked_about(self, marks: Marks, item: str) -> tuple[str, str]:
        """The version of the work that a score for this item is for, and how it is described."""
        version = version_of(item, self.notebooks.get(item), marks.versions) or ""
        files = ", ".join(paper.file for paper in marks.papers)
        attempt = " · ".join(filter(None, [statuses.label(marks.status), files]))
        return version, marks.prose.get(item, f"{attempt} #{version}")

    def entry(self, marks: Marks, item: str, scored: Scored) -> Entry:
        now, before = self.asked_about(marks, item), self.earlier.get(marks.student, Shown(""))
        shown = version_of(item, self.notebooks.get(item), before.versions)
        return self.manual.entry(marks.student, item, now, shown, before.scored, scored)

    def write_page(self, marks: Marks, points: Score) -> None:
        instructors = get_language()
        set_language(
            next((p.language for p in marks.papers if p.results and p.language), instructors)
        )
        page = feedback_page(marks, points, self.assignment, self.course)
        set_language(instructors)
        self.outputs.write(self.outputs.feedback / on_this_system(self.pages[marks.student]), page)

    def list_attempts(self, submission: Submission, marks: Marks, this_run: int) -> None:
        counted = {attempt.file for attempt in marks.counted}
        zone = self.assignment.due.tzinfo if self.assignment.due else None
        attempts = attempts_in(submission.files)
        for attempt in attempts:
            file = attempt.file
            time = datetime.fromtimestamp(attempt.time(zone), UTC).astimezone(zone)
            when = [f"{time:%Y-%m-%d %H:%M %z}", "platform" if attempt.first_received else "file"]
            copy = f"{self.outputs.saved.name}/files/{file.hash}" if file.path else ""
            row = [marks.student, file.name, *(["", ""] if attempt.has_only_marks else when)]
            row += ["yes" if file in counted else "no", copy]
            self.attempts[marks.student].append([as_text(cell) for cell in row])
        now = [attempt.file for attempt in attempts if this_run in attempt.runs]
        if now and not counted.intersection(now):
            self.summary.older.append(marks.student)
        if any(paper.is_carried for paper in marks.papers):
            self.summary.carried.append(marks.student)

    def gradebook(self) -> list[Row]:
        assignment, everyone = self.assignment, self.submissions
        lines = [self.lines[submission.student] for submission in everyone]
        further: dict[str, Row] = {}  # after the columns that every gradebook has
        if any(submission.student_id for submission in everyone):
            further["student_id"] = [as_text(submission.student_id) for submission in everyone]
        if assignment.due or any(line.lateness.is_late for line in lines):
            further["late"] = ["late" if line.lateness.is_late else "" for line in lines]
        if assignment.title is not None:
            further["out_of"] = [assignment.maximum] * len(everyone)
            further["waiting"] = [" ".join(line.waiting) for line in lines]
        if assignment.due:
            further[DAYS_LATE] = [line.lateness.days for line in lines]
            further["penalty"] = [line.penalty for line in lines]
        rows: list[Row] = [["student", "status", "total", *assignment.points, *further]]
        for n, (submission, line) in enumerate(zip(everyone, lines, strict=True)):
            start = [as_text(submission.student), as_text(line.status), line.total]
            rows.append([*start, *line.points, *(cells[n] for cells in further.values())])
        return rows

    def feedback(self, roster: Roster | None) -> Iterator[Member]:
        for submission in filter(lambda submission: submission.uploads, self.submissions):
            name = self.pages[submission.student]
            page = (self.outputs.feedback / on_this_system(name)).read_bytes()
            if member := member_for(submission, roster, name, page):
                yield member
            if not member or (member[0] == name and roster and roster.platform == "canvas"):
                self.summary.not_returned.append(submission.student)

    def write(self, roster: Roster | None) -> None:
        outputs, write = self.outputs, self.outputs.write
        links = {student: f"{outputs.feedback.name}/{name}" for student, name in self.pages.items()}
        write(outputs.report, class_report(self.tally, links, self.course))
        write(outputs.prose, prose_page(self.tally, outputs.manual.name, self.course))
        write(outputs.gradebook, sheet(self.gradebook()))
        attempts = (row for student in self.pages for row in self.attempts[student])
        write(outputs.attempts, sheet([ATTEMPTS_HEADER, *attempts]))
        write(outputs.feedback_zip, zipped(self.feedback(roster)))
        if roster and roster.platform != "list":
            final = {each: self.final[each] for each in roster.students if each in self.final}
            title = self.assignment.title or outputs.gradebook.stem
            if roster.platform == "canvas":
                write(outputs.upload, sheet(uploads.for_canvas(roster, title, final)))
            else:
                write(outputs.upload, sheet(uploads.for_moodle(roster, final)))
            self.summary.platform = roster.platform
            self.summary.warnings += uploads.upload_warnings(
                roster, title, self.assignment.maximum, final
            )
        if (content := self.manual.content()) is not None:
            replace_file(outputs.manual, content)
        save_last_run(outputs.last_run, (self.shown[student] for student in self.pages))
