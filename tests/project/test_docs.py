"""Every example in the manual runs, and the README shows its example's real output."""

import re

import matplotlib.pyplot as plt
import numpy as np
import pytest

from tests.common import ROOT, blocks

PAGES = [page for page in sorted(ROOT.glob("docs/*.md")) if blocks(page, "python")]


def run(page):
    exec(compile("\n".join(blocks(page, "python")), str(page), "exec"), {"__name__": "__main__"})
    plt.close("all")


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.filterwarnings(  # Dask's
    "ignore::ResourceWarning",
    "ignore::pytest.PytestUnraisableExceptionWarning",
    "ignore:Port 8787 is already in use",
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(page)


def test_the_readme_shows_real_output(capsys):
    def rows(text):
        return np.array([line.split()[-7:-3] for line in text.splitlines()[2:11]], dtype=float)

    run(ROOT / "README.md")
    printed, (shown,) = capsys.readouterr().out, blocks(ROOT / "README.md", "text")
    assert printed.splitlines()[0] == shown.splitlines()[0]
    np.testing.assert_array_equal(rows(printed)[:, [1, 3]], rows(shown)[:, [1, 3]])
    # Draws differ in their last bits between processors, and so by Monte Carlo error.
    assert (np.abs(rows(printed) - rows(shown))[:, 0] < 0.15 * rows(shown)[:, 3]).all()


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([\w./]+)(?:#[\w-]+)?\)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
