"""The claim map lists all that the papers number, and its links lead to real checks."""

import re
from pathlib import Path

import nbformat
import pytest

BOOK = Path(__file__).parents[2] / "book"
CELLS = [
    cell
    for path in sorted(BOOK.glob("[!.]*/*.ipynb"))
    for cell in nbformat.read(path, as_version=4).cells
]
TEXT = "\n".join(cell.source for cell in CELLS if cell.cell_type == "markdown")
MAP = (BOOK / "appendices/claims.md").read_text(encoding="utf-8")
ROWS = [
    [column.strip() for column in line.strip("|").split(" | ")]
    for line in MAP[MAP.index("## Liang (1988)") :].splitlines()
    if line.startswith("| [")
]
EQUATIONS = [
    (paper, section, number)
    for paper, section, last in [
        ("liang", 1, 7),
        ("liang", 2, 20),
        ("zehnwirth", 1, 8),
        ("zehnwirth", 2, 12),
    ]
    for number in range(1, last + 1)
]
NAMED = [
    "liang-definition-1-1",
    "liang-definition-2-1",
    "liang-theorem-2-1",
    "liang-example-1",
    "liang-example-2",
    "liang-corollary-3-1",
    "liang-remark-1",
    "liang-remark-2",
    "zehnwirth-lemma",
    "zehnwirth-theorem",
]


def targets(text):
    return re.findall(r"\]\(#([\w-]+)\)", text)


def test_the_map_is_whole():
    listed = {target for row in ROWS for target in targets(row[0])}
    wanted = {"-".join(map(str, equation)) for equation in EQUATIONS} | set(NAMED)
    assert wanted - listed == set()


@pytest.mark.parametrize(("paper", "section", "number"), EQUATIONS)
def test_each_equation_stands_once_under_its_own_number(paper, section, number):
    pattern = (
        rf"\({paper}-{section}-{number}\)=\n\\begin\{{equation\*\}}(.*?)\\end\{{equ"
    )
    (equation,) = re.findall(pattern, TEXT, flags=re.DOTALL)
    assert rf"\tag{{{section}.{number}}}" in equation


@pytest.mark.parametrize("row", ROWS, ids=lambda row: targets(row[0])[0])
def test_each_claim_has_a_verdict_and_a_check(row):
    verdict = row[-1].replace("*", "")
    assert re.match(r"Confirmed|(Made explicit|Corrected|Not checkable): \S", verdict)
    checks = [
        target for target in targets(" ".join(row)) if target.startswith("check-")
    ]
    assert checks or verdict.startswith("Not checkable")
    for check in checks:
        (at,) = [i for i, cell in enumerate(CELLS) if f"({check})=" in cell.source]
        assert CELLS[at + 1].cell_type == "code"
        assert "assert" in CELLS[at + 1].source
