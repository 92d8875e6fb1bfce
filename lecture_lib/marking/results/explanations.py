"""What a student and the instructor are told when a mark is not certain."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from lecture_lib.marking.intake.files import File
from lecture_lib.marking.results import statuses
from lecture_lib.marking.text import Note

# `names` are the answers concerned, and `found` is what was found in their place.
REASONS = {
    statuses.MACHINE: Note(
        "This is no mark against the student. The next run marks the notebook again.",
        "这不会记为学生的错。下次运行时会重新批改这个 notebook。",
    ),
    statuses.STALE: Note(
        "An earlier release marked this and kept no copy, and the checks have changed since. "
        "Mark the student's files again.",
        "这份作业由旧版本批改，当时没有保存副本，而检查程序后来有了变动。请重新批改该学生的文件。",
    ),
    statuses.NEEDS_PACKAGE: Note(
        "It imports {found}, which the marker lacks. Once that is installed, or handed in if it "
        "is the student's own file, another run marks it afresh.",
        "其中导入了 {found}，而批改的环境里没有。安装之后（如果是学生自己的文件，则补交之后），"
        "再次运行就会重新批改。",
    ),
    statuses.NEEDS_FILE: Note(
        "A file that {names} needs was not handed in. Once it is, another run marks it afresh.",
        "{names} 需要的文件没有提交。补交之后，再次运行就会重新批改。",
    ),
    statuses.NEEDS_GPU: Note(
        "{names} asks for a GPU, and marking uses none.", "{names} 要用到 GPU，而批改时不使用 GPU。"
    ),
    statuses.SHOWN_PASSED: Note(
        "The saved output says that {names} passed, and the saved code does not pass. Was a cell "
        "changed or deleted after it ran?",
        "保存的输出显示 {names} 已通过，保存的代码却通不过。"
        "是不是运行之后又改动或删除了某个单元格？",
    ),
    statuses.NAME_REUSED: Note(
        "The check of {names} passes when the notebook is run, but at the end that name does not "
        "hold the value that passed. Was the name used again for something else?",
        "运行 notebook 时 {names} 通过了检查，但到最后这个名字已不是通过检查的那个值。"
        "是不是后来又把这个名字用在了别处？",
    ),
    statuses.MISPLACED: Note(
        "No answer to {names} could be read, but this was found in or near its place: {found}",
        "没有读到 {names} 的答案，但在答案处或附近找到了这些内容：{found}",
    ),
    statuses.BLANK: Note(
        "Nothing in it has been filled in. Is it the wrong file, or was it not saved?",
        "其中什么都没有填写。是不是交错了文件，或者没有保存？",
    ),
}


def explain(found: Collection[str], doubts: Mapping[str, Sequence[str]]) -> Iterator[Note]:
    for status, reason in REASONS.items():
        if status in found:
            own = {name: text for name, (kind, text) in doubts.items() if kind == status}
            values = {"names": ", ".join(own), "found": ", ".join(sorted(set(own.values())))}
            yield Note(*(text.format(**values) for text in reason))


def without_a_notebook(uploads: Sequence[File]) -> list[Note]:
    came = ", ".join(file.name for file in uploads[:10])
    what = Note(
        f"What came: {came}. Only zips are unpacked.", f"收到的是：{came}。只有 zip 会被解压。"
    )
    return [
        Note("No notebook was handed in.", "没有提交任何 notebook。"),
        *([what] if came else []),
    ]


def about_later_files(files: Sequence[File]) -> Note:
    names = ", ".join(file.name for file in files[:10])
    return Note(
        f"{names} came after the notebook that was marked, and could not be marked itself.",
        f"{names} 是在已批改的 notebook 之后提交的，但它本身无法批改。",
    )


def about_documents(files: Sequence[File]) -> Note:
    names = ", ".join(file.name for file in files[:10])
    return Note(
        f"A written answer is blank in the notebook. It may be in: {names}.",
        f"notebook 里有文字题没有作答，答案可能在这些文件里：{names}。",
    )


def rivals_note(notebook: str, names: Sequence[str], disputed: Sequence[str]) -> Note:
    files, exercises = ", ".join(names), ", ".join(disputed)
    english = f"There are {len(names)} candidate files for {notebook}: {files}."
    chinese = f"{notebook} 有 {len(names)} 个候选文件：{files}。"
    if disputed:
        return Note(
            f"{english} They disagree on {exercises}, which stay unmarked until one file is left.",
            f"{chinese}它们在 {exercises} 上的结果不一致；只保留一个文件后，这些题才会计分。",
        )
    return Note(
        f"{english} All were checked, and each answer has its best mark.",
        f"{chinese}每个文件都已检查，每道题都按其中最好的结果计分。",
    )
