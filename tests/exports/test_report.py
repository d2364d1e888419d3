"""report.html in headless Chromium. With RAV_SCREENSHOTS set to a folder, each page's picture is saved there."""

import os
import shutil
from pathlib import Path

import pytest
from common import ROOT, build, example, rav
from playwright.sync_api import sync_playwright

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
STUDENT = f'network student = "{ROOT}/examples/imitation/student.nnet"\n'
# A spec, its exit status, and its report's sections.
REPORTS = {
    "robot": (example("robot"), 0, ["Controller"]),
    "workspace": (example("workspace"), 0, ["Controller"]),
    "swing_and_hold": (example("swing_and_hold"), 0, ["Controller", "Region of attraction upright"]),
    "cart_pole": (
        example("cart_pole").replace("policy:", "candidate: quadratic, policy:"),
        0,
        ["Region of attraction balanced"],
    ),
    "refuted": (
        example("imitation/robot") + STUDENT + "policy { turn = student(x, y, cos(heading), sin(heading)) }",
        1,
        ["Controller"],
    ),
    "labels": (
        example("decisions").replace('"imitation', f'"{ROOT}/examples/imitation'),
        0,
        ["Stable labels steering"],
    ),
    "one_state": (
        """state x in [-4, 4]\ninput u in [-1, 1]\ndynamics { next x = 1.5 * x + u }\nstart { x in [0, 3] }
        lyapunov held { equilibrium: 0, policy: -x, candidate: quadratic }
        stability side { label: x > 1, min_width: 0.1 }""",
        1,
        ["Controller", "Region of attraction held", "Stable labels side"],
    ),
}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(viewport={"width": 1080, "height": 800}), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda request: request.url.endswith("report.html") or problems.append(request.url))
    yield page
    page.close()
    assert problems == []


@pytest.mark.parametrize("name", REPORTS)
def test_every_control_redraws_its_figure(tmp_path, page, name):
    text, status, sections = REPORTS[name]
    summary, out = build(text, tmp_path, status)
    page.goto((out / "report.html").as_uri())
    assert page.locator(".verdict").inner_text() == summary["verdict"]
    assert page.locator("h2").all_inner_texts() == [*sections, "Assumptions"]
    assert page.locator(".message").count() >= status
    if folder := os.environ.get("RAV_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png", full_page=True)
    for section in page.locator("section").all():
        canvas = section.locator("canvas")
        canvas.hover(position={"x": 380, "y": 260})
        assert section.locator("output").inner_text().startswith(summary["states"][0] + " = ")
        for control in section.locator("input:visible").all() + section.locator("select").all():
            before = canvas.evaluate("canvas => canvas.toDataURL()")
            if control.get_attribute("type") == "range":
                control.fill("1")
            elif control.get_attribute("type") == "checkbox":
                control.click()
            else:
                control.select_option(index=control.evaluate("own => (own.selectedIndex + 1) % own.length"))
            assert canvas.evaluate("canvas => canvas.toDataURL()") != before, control.get_attribute("name")


def test_the_map_shows_what_the_spec_says(tmp_path, page):
    page.goto((build(example("robot"), tmp_path)[1] / "report.html").as_uri())
    for x, y, kind in [(3.5, 2, "obstacle"), (9, 9, "in the goal"), (5, 7, "reaches the goal"), (8.5, 4.5, "obstacle")]:
        page.locator("canvas").hover(position={"x": 58 + 65 * x, "y": 514 - 50.2 * y})
        assert page.locator("output").inner_text().endswith(kind)


def test_paths_stay_text(tmp_path, page):
    path = "<!--<script>a</script>*/<img src=x onerror=alert(1)>.rav"
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text(example("robot_coarse"))
    (tmp_path / "<b>{spec}.rav").write_text(f'use "{path}"')
    assert rav("build", tmp_path / "<b>{spec}.rav", "--out", tmp_path / "out", "--no-cache").returncode == 0
    assert rav("verify", tmp_path / "out").returncode == 0
    page.goto((tmp_path / "out/report.html").as_uri())
    assert "<b>{spec}.rav" in page.locator("h1").inner_text() and path in page.locator(".note").first.inner_text()
    assert page.locator("img, b").count() == 0 and page.locator("canvas").count() == 1
    assert "script" not in (tmp_path / "out/controller.c").read_text() + (tmp_path / "out/controller.h").read_text()
