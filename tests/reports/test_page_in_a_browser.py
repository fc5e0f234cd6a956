"""The report in headless Chromium, with the network off."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from odd_names import FAR, LEFT, RIGHT, WALK, drawn_by
from playwright.sync_api import expect, sync_playwright

from jaxmaxq import load_records
from jaxmaxq.reports import Report

CHROMIUM = shutil.which("chromium")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

pytestmark = [
    pytest.mark.xdist_group("odd_names"),
    pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH"),
]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a page. Any message on its console, or request for another file, fails the test."""
    context, faults = browser.new_context(offline=True), []

    def open_page(shown, width=1100):
        if isinstance(shown, Report):
            shown.save(shown := Path("page.html"))
        page, address = context.new_page(), shown.resolve().as_uri()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.goto(address)
        return page

    yield open_page
    context.close()
    assert not faults


def edges_in(page, graph):
    return set(page.locator(f"{graph} .link title").all_text_contents())


def stack_in(page):
    rows = page.locator("#stack .frame").all()
    return [[x for x in row.locator("th, td").all_text_contents() if x] for row in rows]


def test_the_first_tile_holds_the_score_of_the_chosen_run_and_not_the_highest(
    visit, evolved, tmp_path
):
    runs = [
        replace(run, heldout_return=-7.0 - k, choosing_score=k)
        for k, run in enumerate(evolved.runs)
    ]
    replace(evolved, runs=runs).report().save(tmp_path / "report.html")
    expect(visit(tmp_path / "report.html").locator("#tiles dd").first).to_contain_text(
        f"−{6 + len(runs)}"
    )


def test_the_replay_shows_the_stack_and_its_values_at_each_step(visit, expert):
    page = visit(expert.folder / "report.html")
    steps = int(page.locator("#step").get_attribute("max"))
    page.locator("#step").fill(str(steps - 6))  # one step before the key
    assert stack_in(page) == [
        ["root", "C", "−5.00"],
        [f"{FAR} = 0", "C", "−1.00"],
        [LEFT, "V", "0.00"],
    ]
    expect(page.locator("#stack .sum")).to_contain_text("−6.00")
    walker = page.locator("#scene .moving circle")
    before = float(walker.get_attribute("cx"))

    page.locator("#step").fill(str(steps - 2))
    assert stack_in(page)[1:] == [[f"{FAR} = 1", "C", "−2.00"], [RIGHT, "V", "0.00"]]
    assert float(walker.get_attribute("cx")) > before
    lit = page.locator("#champion-graph .node.active").all_text_contents()
    assert lit == ["root", WALK, RIGHT]


def test_play_runs_to_the_end_of_the_trial(visit, expert):
    page = visit(expert.folder / "report.html")
    page.clock.install()
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#play")).to_have_text("Pause")
    page.clock.run_for(10_000)
    expect(page.locator("#stack")).to_have_text("The environment has ended the trial.")
    expect(page.locator("#play")).to_have_text("Play")


def test_the_slider_shows_each_generations_best(visit, evolved):
    page, records = visit(evolved.folder / "report.html"), evolved.records()
    for place, run in enumerate(evolved.ranking()[:3]):
        page.locator("#run").select_option(index=place)
        for row in records.query(f"run == {run} and rank == 1").itertuples():
            page.locator("#generation").fill(str(row.generation))
            calls = json.loads(row.hierarchy).items()
            assert edges_in(page, "#generation-graph") == {
                f"{parent} → {child}" for parent, children in calls for child in children
            }
            shown = page.locator("#generation-score").inner_text().split()[0].replace("−", "-")
            assert float(shown) == pytest.approx(row.mean_return, abs=0.01)


def test_the_ancestry_marks_what_came_from_the_donor(visit, run):
    records = load_records(run)
    last = records["generation"] == 4
    records = records.assign(from_donor="[]", fresh="[]", parent=0, donor=1)
    records["hierarchy"] = json.dumps({"root": [FAR], WALK: [LEFT]})
    records.loc[last, ["from_donor", "fresh"]] = json.dumps([WALK, LEFT]), '["root"]'
    records.to_csv(run / "generations.csv", index=False)
    page = visit(Report.of(run))
    child = page.locator("figure", has_text="Child")
    assert child.locator(".donated").all_text_contents() == [WALK, LEFT]
    assert child.locator(".fresh").all_text_contents() == ["root"]
    ages = page.locator("#lifelines title").all_text_contents()
    assert ages == ["Learning since generation 4", "Learning since generation 1"]
    page.locator("#birth").fill("0")
    expect(page.locator("#birth-text")).to_have_text("Generation 1: the founder")


def test_names_stay_text(visit, expert, evolved):
    page = visit(Report.of(expert, evolved, names=[WALK, "<img src=x>"]))
    assert page.locator("h1").inner_text() == f"{WALK} · <img src=x>"
    for place in "#champion-graph", "#scene", "#stack", "#family", "#intervals", ".settings":
        expect(page.locator(place)).to_contain_text(WALK)
    assert page.locator("img").count() == 0
    assert not any(text.startswith("x") for text in page.locator("b").all_text_contents())


def test_a_comparison_has_a_band_and_an_interval_for_each_folder(visit, evolved, run):
    page = visit(Report.of(evolved, run, names=["one", "other"]))
    for name in "Median", "Steps":
        page.get_by_text(name, exact=True).click()
        assert page.locator("#curves .band").count() == 2
    expect(page.locator("#curves")).to_contain_text("environment steps")
    assert page.locator("#intervals circle").count() == 16
    expect(page.locator(".difference")).to_have_text("Δ 0 (0 to 0)")
    page.locator("#folder").select_option(label="other")
    expect(page.locator("#stack")).to_contain_text("root")


def test_without_a_drawing_function_only_the_scene_is_missing(visit, expert):
    page = visit(drawn_by(expert, None).report())
    assert page.locator("#scene svg").count() == 0
    page.locator("#step").fill(page.locator("#step").get_attribute("max"))
    assert page.locator("#scene td").all_text_contents() == ["5", "1"]
    page.locator("#step").fill("0")
    assert len(stack_in(page)) == 3


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"hierarchy": {"root": [RIGHT]}}, "Runs in which no hierarchy could function: 1"),
        ({"method": "adaptive", "runs": 2}, "environment steps of a run"),
        ({"evolution": {"generations": 0}}, "generation 0"),
        ({"learning": {"epsilon": [k / 20 for k in range(9)]}}, "the best 7 of 9"),
    ],
)
def test_an_unusual_run_has_a_page(visit, evolve, settings, words):
    expect(visit(evolve(**settings).report()).locator("main")).to_contain_text(words)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_fits_a_phone(visit, expert, evolved, scheme):
    page = visit(Report.of(evolved, expert, names=["a-folder-with-a-long-name" * 2, "b"]), 1100)
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": 360, "height": 700})
    page.locator("summary").click()
    page.wait_for_function("() => document.documentElement.scrollWidth === 360", timeout=5000)
    heights = page.evaluate(
        """[...document.querySelectorAll(".node text, .axis text, p, #stack th")]
        .map((x) => x.getBoundingClientRect().height).filter(Boolean)"""
    )
    assert min(heights) >= 11
    colors = page.evaluate(
        "(({color: a, background: b}) => [a, b])(getComputedStyle(document.body))"
    )
    ink, paper = (int(color.removeprefix("rgb(").partition(",")[0]) for color in colors)
    assert (ink - paper if scheme == "dark" else paper - ink) > 180


def test_a_notebooks_frame_holds_the_working_page(visit, expert):
    Path("cell.html").write_text(f"<meta charset=utf-8>{expert.report()._repr_html_()}", "utf-8")
    expect(visit(Path("cell.html")).frame_locator("iframe").locator("#stack")).to_contain_text(WALK)
