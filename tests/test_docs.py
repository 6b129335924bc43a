"""The manual against the code."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from benchmarks.writers.logs import write_log
from pipeline.synthetic import generate
from scripts.reference_docs import pages

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.S | re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A folder with what the examples name."""
    (tmp_path / "logs").mkdir()
    write_log(tmp_path / "logs/sacct.txt", "slurm", generate(1500, days=14))
    shutil.copytree(ROOT / "config", tmp_path / "config")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md"])
def test_the_shell_examples_run(cli, clone, page):
    for text in blocks(page, "yaml"):
        (clone / ("farm.yaml" if "chip-design" in text else "site.yaml")).write_text(text)
    lines = [line for text in blocks(page, "sh") for line in text.splitlines() if line.startswith("hpccost ")]
    assert len(lines) >= 4
    for line in lines:
        code, out, err = cli(*shlex.split(line, comments=True)[1:])
        assert (code, bool(out)) == (0, True), (line, err)


def test_the_library_example_runs(clone, capsys):
    exec(blocks("docs/library.md", "python")[0], {})
    assert "gave 1500 jobs" in capsys.readouterr().out


def test_the_reference_pages_are_current():
    stale = [path.name for path, text in pages().items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run: python scripts/reference_docs.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), (name, anchor)
