"""The HTML report: its size and positions, and its behavior in headless Chromium."""

import json
import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest

import gpucd
from gpucd.explanation import report, report_figures, report_tables
from gpucd.explanation.coordinates import choose_coordinates
from tests.emulator.host import skip_outside_ci
from tests.graphs import build_bridge, build_planted

pytest.importorskip("matplotlib")

HOSTILE_NAMES = [
    "</script><script>document.title='x'</script>",
    "<img src=x onerror=\"document.title='x'\">",
    "$x$ $\\frac$",
    "007",
    "<!--<script>",
    "\"'&amp; ${style} São",
]
CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1300,900"
)


def read_tables(path):
    texts = re.findall(r'<script type="application/json">(.*?)</script>', path.read_text(encoding="utf-8"))
    return dict(zip(("communities", "links", "vertices"), map(json.loads, texts), strict=True))


@pytest.fixture(scope="module")
def report_path(tmp_path_factory):
    graph, truth = gpucd.models.RingOfCliques(6, 6).sample(seed=0)
    names = HOSTILE_NAMES + [f"v{index}" for index in range(6, 36)]
    labels = np.array(HOSTILE_NAMES, object)[truth.labels]
    attributes = pd.DataFrame({HOSTILE_NAMES[1]: labels, "rank": np.arange(36.0) * 7 % 36}, names).drop("v7")
    attributes["name"] = attributes.index
    path = tmp_path_factory.mktemp("report") / "report.html"
    explanation = gpucd.explain_partition(gpucd.Graph(graph.to_scipy(), names=names), labels, attributes)
    explanation.to_html(path, title="</title>" + HOSTILE_NAMES[0])
    return path


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    binary, driver_path = shutil.which("chromium"), shutil.which("chromedriver")
    if not (binary and driver_path):
        skip_outside_ci("chromium and chromedriver are not installed")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = binary
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in (*CHROMIUM_FLAGS.split(), f"--user-data-dir={tmp_path_factory.mktemp('profile')}"):
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(driver_path)) as driver:
        yield driver


@pytest.fixture
def page(browser, report_path):
    browser.get("about:blank")
    browser.get(report_path.as_uri())
    yield browser
    assert browser.get_log("browser") == []  # script errors and blocked requests


def select_texts(page, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map((element) => element.textContent)"
    return page.execute_script(script, selector)


def search_vertices(page, query):
    box = page.find_element("css selector", "#vertices input")
    box.clear()
    box.send_keys(query)
    return select_texts(page, "#vertices td:first-child")


def click_button(page, text):
    page.find_element("xpath", f"//section[@id='vertices']//button[text()='{text}']").click()


def test_the_page_is_self_contained(page):
    assert page.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert (
        page.execute_script("return [...document.images].map((image) => image.naturalWidth > 0)")
        == [True] * 2
    )
    assert "is significant" in page.find_element("id", "verdict").text


def test_hostile_names_stay_text(page):
    assert [page.title] == select_texts(page, "h1") == ["</title>" + HOSTILE_NAMES[0]]
    assert select_texts(page, "#communities td:first-child") == HOSTILE_NAMES
    assert select_texts(page, "h3 span:first-child") == [f"Community {name}" for name in HOSTILE_NAMES]
    assert select_texts(page, ".bars span") == HOSTILE_NAMES
    assert HOSTILE_NAMES[1] in select_texts(page, "#vertices th") and len(select_texts(page, "script")) == 4
    assert len(set(select_texts(page, "#vertices td:first-child")) & set(HOSTILE_NAMES)) >= 5
    for name in HOSTILE_NAMES[3:5]:
        assert search_vertices(page, name)[0] == name


def test_searching(page):
    assert search_vertices(page, "V35") == ["v35"]
    assert sorted(search_vertices(page, "v3")) == [f"v{index}" for index in range(30, 36)]
    assert search_vertices(page, "sao v31") == ["v31"]
    assert search_vertices(page, "rank=7") == [HOSTILE_NAMES[1]]
    assert search_vertices(page, "absent") == [] and select_texts(page, "#vertices output") == ["No rows"]
    page.find_elements("css selector", "article a")[1].click()
    assert set(select_texts(page, "#vertices td:first-child")) == {f"v{index}" for index in range(6, 12)}


def test_sorting_and_paging(page):
    ranks = [str(rank) for rank in range(36) if rank != 7 * 7 % 36]
    for expected in (ranks, ranks[::-1]):
        click_button(page, "rank")
        actual = select_texts(page, "#vertices td:nth-last-child(2)")
        for _ in range(2):
            click_button(page, "Next")
            actual += select_texts(page, "#vertices td:nth-last-child(2)")
        assert actual == [*expected, ""]


def test_large_tables_are_cut_and_say_so(tmp_path, monkeypatch):
    for name in report_tables.MAX_BYTES:
        monkeypatch.setitem(report_tables.MAX_BYTES, name, 8000)
    monkeypatch.setattr(report_figures, "MAX_IMAGE_BYTES", 20_000)
    monkeypatch.setattr(report_figures, "DOTS_PER_INCH", 50)
    graph, truth = build_planted(900, 6, 6, 0.2)
    attributes = pd.DataFrame({f"a{index}": ["é" * 40] * 900 for index in range(40)})
    explanation = gpucd.explain_partition(graph, truth, attributes)
    explanation.to_html(path := tmp_path / "report.html")
    assert path.stat().st_size < 3 * 8000 + 2 * 20_000 * 4 / 3 + 30_000
    for name, columns in read_tables(path).items():
        count, total_count = len(columns[0]["values"]), len(getattr(explanation, name))
        assert count > 10 and f"has {count:,} of the {total_count:,} {name}" in path.read_text("utf-8")
    assert "omits the last 17 columns" in path.read_text("utf-8")


def test_the_budgets_total_under_five_megabytes():
    assert sum(report_tables.MAX_BYTES.values()) + 2 * report_figures.MAX_IMAGE_BYTES * 4 / 3 < 4.7e6


def test_a_report_without_matplotlib_has_exact_values(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "find_spec", lambda name: None)
    graph = gpucd.Graph([(2**60 + 1, 5), (5, 6)])
    explanation = gpucd.explain_partition(graph, [0, 0, 0], {"x": [np.inf, 0.5, np.nan]})
    del explanation.vertices["degree"]  # which does not affect the report
    with pytest.warns(UserWarning, match="no pictures"):
        explanation.to_html(tmp_path / "report.html")
    names, *_, values = (column["values"] for column in read_tables(tmp_path / "report.html")["vertices"])
    assert dict(zip(names, values, strict=True)) == {"5": "inf", "6": "0.5", str(2**60 + 1): ""}


LATITUDES, LONGITUDES = np.linspace(-40.5, 60, 6), np.linspace(-120.5, 150, 6)


@pytest.mark.parametrize(
    ("titles", "positions", "expected"),
    [
        (["Latitude", "Longitude"], None, ["Longitude", "Latitude"]),
        (["stop_lat", "stop_lng"], None, ["stop_lng", "stop_lat"]),
        (["column 6", "column 7"], None, ["column 7", "column 6"]),
        (["late", "long"], None, None),
        (["lat", "lon"], False, None),
        (["y", "x"], ("x", "y"), ["x", "y"]),
        (["lat", "lon"], np.c_[LONGITUDES, LATITUDES], []),
    ],
)
def test_the_choice_of_positions(titles, positions, expected):
    coordinates = choose_coordinates(
        positions, pd.DataFrame(np.c_[LATITUDES, LONGITUDES], columns=titles), build_bridge()
    )
    assert (coordinates and coordinates.columns) == expected
    assert coordinates is None or np.array_equal(coordinates.points, np.c_[LONGITUDES, LATITUDES])


def test_invalid_positions_leave_no_file(tmp_path):
    explanation = gpucd.explain_partition(build_bridge(), [0] * 6, {"x": LATITUDES})
    with pytest.raises(gpucd.InputError, match=r"two of the attributes \['x'\]"):
        explanation.to_html(tmp_path / "report.html", positions=("x", "y"))
    assert list(tmp_path.iterdir()) == []
