"""Documents name nobody, and nothing is more open than what it was made from."""

import base64
import errno
import os
import re
import stat

import pytest
from pypdf import PdfReader

import auditor
from auditor.folder.access import Inputs
from auditor.folder.copies import write_copies
from auditor.folder.digests import SIGNED
from auditor.scaffold.example_log import log_files
from auditor.scaffold.example_payments import payments_files
from auditor.scaffold.example_recommender import recommender_files
from tests.support import MEASURE_ONLY, ROOT, Files, audit, stored, table

pytestmark = pytest.mark.draws

BRIEF = {"model": {"epochs": 30}, "mitigation": {"steps": 10, "candidates": 1}, "remedies": False}


def documents(folder):
    """All the text in an audit's documents, with their figures and attachments."""
    names = ("report.html", "summary.md", "results.shared.json")
    texts = [(folder / name).read_text(encoding="utf-8") for name in names]
    figures = re.findall(r"svg\+xml;base64,([^\"]+)", texts[0])
    texts += [base64.b64decode(figure).decode() for figure in figures]
    if (folder / "report.pdf").exists():
        pdf = PdfReader(folder / "report.pdf")
        texts += [page.extract_text() for page in pdf.pages]
        texts += [each[0].decode() for each in pdf.attachments.values()]
    return " ".join(texts)


def named(folder, ids):
    return set(re.findall(r"[\w@.-]*\w", documents(folder))) & set(ids)


def test_the_lending_examples_documents_name_nobody_and_explain_takes_an_alias(finished):
    nodes = table(finished.parent / "nodes.csv")
    assert named(finished, nodes["customer_id"]) == set()
    case = stored(finished)["comparators"][0]
    assert case["node"] in set(nodes["customer_id"])
    incomes = nodes.set_index("customer_id")["income"][[case["node"], case["comparator"]]]
    assert not any(f"{float(each):,.0f}" in documents(finished) for each in incomes)
    alias = table(finished / "evidence/aliases.csv").set_index("node")["alias"][case["node"]]
    assert f"Case {alias} " in documents(finished)
    assert f"Case {case['node']} " in audit("explain", finished, alias).stdout


@pytest.mark.parametrize(
    "files",
    [lambda: payments_files(300), lambda: log_files(1500), lambda: recommender_files(200, 100)],
)
def test_no_other_examples_documents_hold_a_real_id(tmp_path, files):
    for name, text in files().items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    auditor.run(tmp_path / "spec.yaml", pdf=False)
    tables = [table(file) for file in tmp_path.glob("*.csv")]
    ids = {each for rows in tables for each in rows.stack() if re.fullmatch(r"[A-Z]\d{4,}", each)}
    assert len(ids) > 250 and named(tmp_path / "spec-audit", ids) == set()


def test_an_id_that_is_also_a_category_is_hidden_and_identify_prints_ids(tmp_path):
    files = Files(tmp_path, 600)
    files.nodes["customer_id"] += "@example.org"
    files.edges += "@example.org"
    ids = files.nodes["customer_id"]
    files.nodes["adviser"] = ids[files.nodes.index % 3].to_numpy()
    groups = [{"by": "degree"}, {"by": "adviser", "protected": ids[0]}]
    files.run(groups=groups, **BRIEF)
    assert "@example.org" not in documents(files.out)
    files.run(groups=groups, report={"identify": True}, **BRIEF)
    assert stored(files.out)["comparators"][0]["node"] in named(files.out, ids)


@pytest.mark.parametrize("name", ["format-1", "format-2", "format-2-recommender"])
def test_an_older_folder_is_rendered_with_aliases(tmp_path, name):
    old = ROOT / "tests/fixtures" / name
    assert audit("render", old, "--out", tmp_path, "--no-pdf").exit_code == 0
    assert re.search(r"\b[CUF]\d{4,5}\b", (old / "results.json").read_text(encoding="utf-8"))
    assert not re.search(r"(?<!#)\b[CUF]\d{4,5}\b", documents(tmp_path))


@pytest.mark.parametrize(("mode", "others"), [(0o600, 0), (0o644, stat.S_IROTH)])
def test_nothing_is_more_open_than_its_inputs(files, tmp_path, mode, others):
    spec = files.spec(model={"epochs": 2}, **MEASURE_ONLY)
    (tmp_path / "nodes.csv").chmod(mode)
    earlier = os.umask(0o022)
    try:
        auditor.run(spec, pdf=False)
        auditor.apply(files.out, spec, out=tmp_path / "out.csv")
        audit("render", files.out, "--out", tmp_path / "copy", "--no-pdf")
    finally:
        os.umask(earlier)
    written = [
        files.out,
        *files.out.rglob("*"),
        tmp_path / "out.csv",
        tmp_path / "copy/report.html",
    ]
    assert {each.stat().st_mode & 0o006 for each in written} == {others}
    assert others or not any(each.stat().st_mode & 0o077 for each in written)


def test_no_second_key_is_kept_without_a_word(files):
    def run():
        spec = files.spec(report={"pseudonymise": True}, model={"epochs": 2}, **MEASURE_ONLY)
        said = audit("run", spec, "--no-pdf").stdout
        (files.out / SIGNED).write_bytes(b"%PDF")
        return said, len(list(files.out.rglob("pseudonyms.csv")))

    run()
    assert run()[1] == 1
    files.edges = files.edges[1:]
    said, keys = run()
    assert keys == 2 and "So is its pseudonyms.csv" in said


@pytest.mark.parametrize("writes", [0, 1])
def test_a_full_disk_leaves_no_partial_file_and_blocks_no_later_copy(tmp_path, monkeypatch, writes):
    write_copies(tmp_path, {"a.md": b"first"}, Inputs())
    left = iter(range(writes))

    def fsync(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full, pytest.raises(OSError, match="No space"):
        full.setattr(os, "fsync", fsync)
        write_copies(tmp_path, {"a.md": b"second"}, Inputs())
    assert (tmp_path / "a.md").read_bytes() == b"first" and not list(tmp_path.glob(".*partial"))
    write_copies(tmp_path, {"a.md": b"third"}, Inputs())
