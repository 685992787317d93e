import os
import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from morphotype import run
from morphotype.demo import FAULTS
from tests.test_sizes import PEOPLE

NASTY = "<img src=x onerror=alert(1)></script>"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--enable-unsafe-swiftshader"]
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def opened(browser):
    """Opens a report, and fails the test on any error, dialog or request that leaves the page."""
    page, troubles = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on("pageerror", troubles.append)
    page.on("dialog", troubles.append)
    page.on(
        "request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or troubles.append(request.url)
    )

    def open_report(study):
        page.goto((study.folder / "report.html").resolve().as_uri())
        page.wait_for_selector("body[data-ready]", state="attached")
        return page

    yield open_report
    page.close()
    assert not troubles


@pytest.fixture(scope="module")
def bodies(men, tmp_path_factory):
    scans = men | {NASTY: FAULTS["spikes"](next(iter(men.values())))}
    people = pd.DataFrame({"id": list(scans), "team": ([NASTY, "b", "c"] * 9)})
    return run(scans, tmp_path_factory.mktemp("report"), subjects=people, show=["team"], archetypes=3)


def traces(page, element):
    return page.evaluate(f"document.getElementById('{element}').data.map(each => each.type)")


def test_the_viewer_does_what_its_controls_say(opened, bodies):
    page = opened(bodies)
    page.click("nav >> text=In 3D")
    page.wait_for_selector("#scene canvas")
    page.select_option("#overlay", index=2)
    assert traces(page, "scene") == ["mesh3d", "mesh3d"]
    page.check("#tapes")
    assert traces(page, "scene").count("scatter3d") == 30
    page.check("#distances")
    assert page.evaluate("byId('scene').data[0].intensity.length == byId('scene').data[0].x.length")
    page.select_option("#shown", label="Mean shape")
    assert traces(page, "scene") == ["mesh3d"] * 3
    page.select_option("#path", label="From A1 to A2")
    before = page.evaluate("byId('scene').data[0].x[0]")
    page.fill("#amount", "100")
    expect(page.locator("#amount-text")).to_have_text("100% A2")
    assert page.evaluate("byId('scene').data[0].x[0]") != before


def test_no_embedded_mesh_reaches_the_chin(bodies):
    statures = bodies.subjects.set_index("id")["stature_mm"]
    for result in bodies.answers.values():
        assert all(each.vertices[:, 2].max() < 0.845 * statures[subject] for subject, each in result.portraits.items())
    assert bodies.answers["archetypes"].groups[""].morphs.mean[:, 2].max() < 0.85 * statures.mean()


def test_the_map_and_the_table_are_linked_and_text_stays_text(opened, bodies):
    page = opened(bodies)
    page.click("nav >> text=Everyone")
    page.wait_for_selector("#map .point")
    page.select_option("#colour-by", "team")
    expect(page.locator("#map .legendtext").first).to_have_text(NASTY)
    page.click("#people th:has-text('Stature')")
    shortest = bodies.subjects.sort_values("stature_mm")["id"].iloc[0]
    expect(page.locator("#people tbody td").first).to_have_text(shortest)
    page.fill("#search", "faulty")
    expect(page.locator("#people tbody td").first).to_have_text(NASTY)
    page.click("#people tbody tr")
    assert len(traces(page, "map")) == 4
    page.fill("#search", "")
    page.locator("#map .point").nth(12).click(force=True)
    expect(page.locator("#row-count")).to_have_text("1 of 27")


def test_it_fits_a_phone_opens_every_detail_and_prints(opened, bodies):
    page = opened(bodies)
    page.set_viewport_size({"width": 390, "height": 800})
    page.reload()
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    page.wait_for_function("() => !document.querySelector('.plot:not(.js-plotly-plot)')")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.pdf().startswith(b"%PDF")


def test_sections_follow_the_data(opened, tmp_path):
    page = opened(run(PEOPLE, tmp_path))
    assert page.locator("h2").all_inner_texts() == [
        "Types",
        "Sizes",
        "Boundary cases",
        "Everyone",
        "Measurements",
        "Methods",
    ]
