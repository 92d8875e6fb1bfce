"""Finding the files, and whose they are."""

import os
import stat
import sys
import unicodedata
import zipfile

import pytest

from lecture_lib.marking.intake.archives import Unpacker
from lecture_lib.marking.intake.submissions import group_by_student, unwrapped
from tests.marking.making import NAME, write_class, write_zip

NOTEBOOKS = ["01_causal_mask", "02_three_architectures"]
SECOND = "02_three_architectures.ipynb"


@pytest.fixture
def find(tmp_path):
    def find(source, limit_mb=1):
        (tmp_path / "store").mkdir(exist_ok=True)
        files = Unpacker(tmp_path / "store", limit_mb).files(source)
        submissions, _ = group_by_student(unwrapped(files, NOTEBOOKS), NOTEBOOKS)
        return {s.student: s.files for s in submissions}

    return find


LAYOUTS = {
    "folders": {"ann": [f"ann/{NAME}", f"ann/{SECOND}"], "张三": [f"张三/exercises/zh/{NAME}"]},
    "class of one": {"ann": [f"ann/{NAME}", "ann/01_causal_mask (1).ipynb", "ann/old.ipynb"]},
    "class of one, renamed": {"ann": ["ann/homework.ipynb"]},
    "class of one, whole course": {"ann": [f"ann/exercises/{NAME}", f"ann/exercises/zh/{NAME}"]},
    "flat": {
        "ann": ["ann.ipynb", "ann (1).ipynb", "ann-Copy1.ipynb"],
        "bo_li": [f"bo_li_{NAME}", f"bo_li-{SECOND}", "bo_li_01_causal_mask_final.IPYNB"],
        "student_01": ["student_01.ipynb"],
        "student_02": ["student_02.ipynb.txt"],
        "wang_2024001": [f"wang_2024001_{NAME}"],
        "张三": ["01_causal_mask_张三.ipynb", "张三 - 副本.ipynb"],
    },
    "flat class of one": {"ann": [f"ann_{NAME}"]},
    "canvas": {
        "doejane": [f"doejane_11_901_{NAME}", "doejane_LATE_11_902_01_causal_mask-1.ipynb"],
        "liwei (12)": [f"liwei_12_903_{NAME}"],
        "liwei (13)": ["liwei_late_13_904_Untitled.ipynb"],
    },
    "moodle": {
        "Jane Doe": [f"Jane Doe_11_assignsubmission_file_/{NAME}"],
        "李伟 (12)": [f"李伟_12_assignsubmission_file/{NAME}"],
        "李伟 (13)": [f"李伟_13_assignsubmission_file_{NAME}"],
    },
    "numbered by hand": {
        "2021001_张三": [
            "2021001_张三_作业1.ipynb",
            "2021001_张三_作业2.ipynb",
            "张三-2021001.ipynb",
        ],
        "2021002_李四": ["作业_1_2021002_李四.ipynb"],
        "2021003_王五": ["作业_1_2021003_王五.ipynb"],
    },
    "like canvas, and not": {n: [f"{n}.ipynb"] for n in ("cs_1_2021001_ann", "cs_1_2021002_bo")},
    "anonymous": {
        "anon_aB3xZ": [f"anon_aB3xZ_901_{NAME}", f"LATE_anon_aB3xZ_902_{SECOND}"],
        "anon_77777": [f"anon_77777_903_{NAME}"],
    },
    "blackboard": {
        "li_wei": [f"HW_1_li_wei_attempt_2026-09-0{n}-10-00-00_{NAME}" for n in (1, 2)],
        "wu_wei": [f"HW_1_wu_wei_attempt_2026-09-01-10-00-00_{NAME}"],
    },
    "brightspace": {
        "Jane Doe": [f"12-567 - Jane Doe - Sep {n}, 2026 1000 AM/{NAME}" for n in (1, 2)],
        "Bo Li": [f"13-567 - Bo Li - Sep 1, 2026 1000 AM/{NAME}"],
    },
    "odd names": {
        ".Dot": [f".Dot_5_assignsubmission_file/{NAME}"],
        "ann": [f"ann/“{NAME}”的副本", f"Copy of ann_{SECOND}"],
    },
    "moodle class of one": {"Jane Doe": [f"Jane Doe_11_assignsubmission_file_/work/{NAME}"]},
}
JUNK = [
    f"__MACOSX/ann/._{NAME}",
    ".ipynb_checkpoints/ann-checkpoint.ipynb",
    "ann-checkpoint.ipynb",
    ".DS_Store",
    "index.html",
]


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("around", ["", "week 1/class/"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(tmp_path, find, layout, around, zipped):
    expected = {who: {around + name for name in names} for who, names in LAYOUTS[layout].items()}
    names = sorted(set().union(*expected.values(), JUNK), reverse=True)  # unlike a folder's order
    files = {name: name.encode() for name in names}
    source = write_zip(tmp_path / "a.zip", files) if zipped else write_class(tmp_path / "a", files)
    found = find(source)
    read = {who: {file.path.read_bytes().decode() for file in found[who]} for who in found}
    assert read == expected


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *[
            (name, "gbk")
            for name in ("张三", "郑伟", "谢伟", "陆平", "王喆", "刘鋆", "陳淺", "Li李")
        ],
        *[(name, "utf-8") for name in ("张三", "李伟华", "José", "Иван", "Élodie", "Ødegård")],
        (unicodedata.normalize("NFD", "Émile Zoë"), "utf-8"),
        ("Müller", "cp437"),
    ],
)
def test_unmarked_names_in_a_zip(tmp_path, find, name, encoding):
    source = write_zip(tmp_path / "a.zip", {f"{name}/{NAME}": b"", f"bo\\{NAME}": b""}, encoding)
    assert set(find(source)) == {unicodedata.normalize("NFC", name), "bo"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux takes any bytes as a name")
def test_gbk_names_on_disk(tmp_path, find):
    source = write_class(tmp_path / "a", {os.fsdecode("张三.ipynb".encode("gbk")): b""})
    assert list(find(source)) == ["张三"]


def test_a_student_without_a_notebook_is_kept(tmp_path, find):
    files = {f"ann/{NAME}": b"", "bo/work.pdf": b"", "cy_1_2_work.docx": b""}
    files |= {"2021003_王五.rar": b"", "roe_14_text.html": b"", "roster.csv": b""}
    source = write_class(tmp_path / "a", files)
    (source / "di").mkdir()
    counts = {student: len(files) for student, files in find(source).items()}
    assert counts == {"ann": 1, "bo": 0, "cy": 0, "di": 0, "2021003_王五": 0, "roe": 0}


def test_a_students_own_zip_is_opened_and_a_bad_one_is_theirs_alone(tmp_path, find):
    def zipped(files):
        return write_zip(tmp_path / "inner.zip", files).read_bytes()

    deep = zipped({"a.zip": zipped({"b.zip": zipped({NAME: b""})})})
    files = {
        "ann_1_2_work.zip": zipped({f"work/{NAME}": b"mine"}),
        "bo.zip": zipped({f"../{NAME}": b""}),
        "cy.zip": zipped({NAME: bytes(2_000_000)}),
        "di.zip": b"PK",
        "ed.zip": deep,
    }
    found = find(write_zip(tmp_path / "a.zip", files))
    assert found["ann"][0].path.read_bytes() == b"mine"
    for student, word in [("bo", "outside"), ("cy", "large"), ("di", "cut short"), ("ed", "deep")]:
        assert word in found[student][0].problem.english


@pytest.mark.parametrize("path", ["../x", "a/../../x", "/x", "C:/x", "C:\\x", "a\\..\\..\\x"])
def test_a_path_that_leads_outside_refuses_the_archive(tmp_path, find, path):
    source = write_zip(tmp_path / "a.zip", {f"ann/{NAME}": b"", f"{path}.txt": b""})
    with pytest.raises(ValueError, match="leads outside"):
        find(source)
    assert not list((tmp_path / "store").iterdir())


def test_an_archive_past_the_limit_is_refused(tmp_path, find):
    source = write_zip(tmp_path / "a.zip", {f"{n}/{NAME}": bytes(600_000) for n in "ab"})
    with pytest.raises(ValueError, match="1 MB .--archive-mb"):
        find(source)
    assert list(find(source, limit_mb=2)) == ["a", "b"]


def test_a_damaged_member_or_a_link_costs_only_its_owner(tmp_path, find):
    source = tmp_path / "a.zip"
    link = zipfile.ZipInfo("cy.ipynb")
    link.external_attr = stat.S_IFLNK << 16
    with zipfile.ZipFile(source, "w") as archive:
        archive.writestr("ann.ipynb", "intact")
        archive.writestr("bo.ipynb", "before")
        archive.writestr(link, "ann.ipynb")
    source.write_bytes(source.read_bytes().replace(b"before", b"after!"))
    found = find(source)
    assert found["ann"][0].problem is None
    assert "damaged" in found["bo"][0].problem.english
    assert "link" in found["cy"][0].problem.english


@pytest.mark.skipif(sys.platform == "win32", reason="making a link needs special rights")
def test_links_in_a_folder_are_reported_and_not_followed(tmp_path, find):
    source = write_class(tmp_path / "a", {f"ann/{NAME}": b""})
    (source / "bo.ipynb").symlink_to(source / "ann" / NAME)
    (source / "ann" / "loop").symlink_to(source)
    found = find(source)
    assert len(found["ann"]) == 1
    assert found["bo"][0].path is None
    assert "link" in found["bo"][0].problem.english
