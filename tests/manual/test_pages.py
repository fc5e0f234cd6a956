"""Every command and code block of the manual runs, with its training cut short."""

import re

import pytest
from following import follow
from manual_pages import PAGES, REPOSITORY, TUTORIAL, tokens
from sharing import common_folder, write_reports
from shrinking import shrink

pytestmark = pytest.mark.xdist_group("foraging")

NEEDS = {"environments.md": ["gymnax", "xminigrid", "navix"], "performance.md": ["numba"]}
"""The extra `test` has none of these."""

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module", autouse=True)
def small_settings(tmp_path_factory, worker_id):
    with pytest.MonkeyPatch.context() as patch:
        shrink(patch, common_folder(tmp_path_factory, worker_id))
        yield


@pytest.mark.parametrize("page", [p for p in PAGES if p != TUTORIAL], ids=lambda page: page.name)
def test_a_page_runs_from_top_to_bottom(page, tmp_path, monkeypatch):
    """The tutorial runs at its full size, in a test of its own."""
    for package in NEEDS.get(page.name, []):
        pytest.importorskip(package)
    write_reports(monkeypatch, page.name == "reports.md")
    follow(page, tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "```python\nimport jaxmaxq\njaxmaxq.evolv\n```",
        "```console\njaxmaxq train run=2\n```",
        "```console\npython benchmarks/actions.py --step-count 3\n```",
        "```console\nmake\n```",
        '```console\npip install ".[gpu]"\n```',
        "```\njaxmaxq train\n```",
        "```text\njaxmaxq train\n```",
        "```yaml\nrun: 2\n```",
        "```yaml\n# unread.yaml\nruns: 2\n```",
        "- In a list:\n\n  ```python\n  1 / 0\n  ```",
        "Try `jaxmaxq evaluate DIR --yaml`.",
        "| Setting |\n|---|\n| `learning.alfa` |",
        "Set `learning.alpha=2`.",
    ],
)
def test_a_wrong_example_is_noticed(text, tmp_path):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises((Exception, SystemExit, pytest.fail.Exception), match=r"page\.md"):
        follow(tmp_path / "page.md", tmp_path)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    for _, token in tokens(page):
        address = token.attrGet("href") or token.attrGet("src")
        if address and "://" not in address:
            file, _, anchor = address.partition("#")
            yield (page.parent / file).resolve() if file else page, anchor


@every_page
def test_a_pages_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_leads_to_every_page_and_notebook():
    readme, *others = PAGES
    assert {*others, *REPOSITORY.glob("notebooks/*.ipynb")} <= {file for file, _ in links(readme)}
