"""The whole book, built once from its record and once by a quick run, and read in a browser."""

import re
import shutil
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from sphinx_external_toc.parsing import parse_toc_yaml

from svmlab.harness import claims
from svmlab.publish.book import build_book
from svmlab.publish.runner import read_notebook, stderr_of
from svmlab.publish.sources import own_sources

pytestmark = pytest.mark.book

PAGES = list(parse_toc_yaml(own_sources() / "_toc.yml"))
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
PHONE = {"width": 390, "height": 800}
RAW_MARKUP = re.compile(
    r"\{(?:doc|ref|eq|cite[:\w]*)\}|```|:::|\*\*\w[^*\n]*\*\*|\$\$|\\(?:frac|alpha|gamma|sum)\b|&#\d+;"
)

# What sticks out of the page, unless a box around it scrolls.
CLIPPED = """() => [...document.querySelectorAll("article :is(table, img, svg, pre, mjx-math, code)")]
    .filter(element => {
        for (let box = element; box.tagName != "ARTICLE"; box = box.parentElement)
            if (box != element && ["auto", "scroll"].includes(getComputedStyle(box).overflowX)) return false;
        return element.getBoundingClientRect().right > innerWidth + 1;
    })
    .map(element => element.outerHTML.slice(0, 100))"""


def built(profile):
    # Under pytest-xdist one process builds, and the others wait and reuse its work.
    return build_book(own_sources() / "_build" / "test" / profile, profile).parents[1]


@pytest.fixture(scope="module")
def quick():
    return built("quick")


@pytest.fixture(scope="module")
def recorded():
    return built("recorded")


@pytest.fixture(scope="module", params=["quick", "recorded"])
def build(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def html(build):
    files = (build / "html").glob("*.html")
    return {path.name: BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser") for path in files}


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api", reason="the browser test needs playwright")
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        pytest.skip(f"no browser on PATH: looked for {', '.join(BROWSERS)}")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def test_the_ledger_covers_both_papers_and_links_to_pages(build):
    ledger = claims.read(build / "claims.csv")
    assert set(ledger.paper) == set(claims.PAPERS)
    assert set(ledger.verdict) <= set(claims.VERDICTS)
    assert set(ledger.profile) == {"quick" if build.name == "quick" else "full"}
    assert set(ledger.evidence) <= {f"{name}.html" for name in PAGES}


def test_no_notebook_shows_a_warning(build):
    runs = build / "results/pages/quick" if build.name == "quick" else own_sources() / "book/recorded/pages"
    warnings = {path.stem: stderr_of(read_notebook(path)) for path in runs.glob("*.ipynb")}
    assert "index" in warnings
    assert {name: text for name, text in warnings.items() if text} == {}


def test_the_recorded_book_runs_nothing(recorded):
    assert list(recorded.glob("results/**/*.ipynb")) == []


def test_the_first_page_leads_with_a_figure_for_each_paper_and_no_title_is_a_code_name(html):
    first = html["index.html"]
    assert len(first.article.select("figure img")) == len(claims.PAPERS)
    assert [title.get_text(strip=True) for title in first.select(".sd-card-title")] == [
        "Learn",
        "Check",
        "Use",
    ]
    (check,) = first.select("span.svmlab-check")
    assert not check.select("span")  # `svmlab verify` replaces it up to the first closing tag.
    assert [link.text for link in first.select(".bd-docs-nav a") if "_" in link.text] == []


def test_internal_links_resolve(build, html):
    anchors = {name: {tag["id"] for tag in page.select("[id]")} for name, page in html.items()}
    broken = set()
    for name in (f"{page}.html" for page in PAGES):
        for tag in html[name].select("a[href], img[src]"):
            link = urlsplit(tag.get("href") or tag["src"])
            target = unquote(link.path) or name
            anchor_is_missing = link.fragment and unquote(link.fragment) not in anchors.get(target, ())
            if not link.scheme and (anchor_is_missing or not (build / "html" / target).is_file()):
                broken.add((name, link.geturl()))
    assert not broken


def test_figures_have_captions_and_enough_of_them_move(html):
    articles = {name: html[f"{name}.html"].article for name in PAGES}
    images = [
        (name, image) for name, article in articles.items() for image in article.select(".cell_output img")
    ]
    assert len(images) > len(PAGES)
    assert [name for name, image in images if not image.find_parent("figure")] == []
    assert sum(len(article.select("figure.svmlab-slider")) for article in articles.values()) >= 4


@pytest.mark.parametrize("name", PAGES)
def test_a_page_works_offline_on_a_phone(browser, recorded, name):
    with browser.new_context(viewport=PHONE, offline=True) as context:
        page = context.new_page()
        requests, failures = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("requestfailed", lambda request: failures.append(request.url))
        page.on("pageerror", lambda error: failures.append(str(error)))
        page.on("console", lambda said: said.type == "error" and failures.append(said.text))
        page.goto((recorded / "html" / f"{name}.html").as_uri())
        page.evaluate("() => window.MathJax?.startup?.promise")
        page.evaluate("document.querySelectorAll('article details').forEach(fold => fold.open = true)")

        assert [url for url in requests if not url.startswith(("file:", "data:"))] == []
        assert failures == []
        assert page.locator("article .math:not(:has(mjx-container)), mjx-merror").all_inner_texts() == []
        assert page.evaluate(CLIPPED) == []

        for slider in page.locator("figure.svmlab-slider").all():
            control = slider.locator("input[type=range]")
            frames = []
            for key in ("Home", "End"):
                control.press(key)
                frames.append(slider.locator(".svmlab-frame:visible").inner_html())
            assert frames[0] != frames[1]

        page.evaluate("document.querySelectorAll('pre, code, .math, .sig').forEach(code => code.remove())")
        assert RAW_MARKUP.findall(page.locator("article").first.inner_text()) == []
