"""The built site in a real browser."""

import json
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup

pytestmark = pytest.mark.site

WIDTHS = {"desktop": 1400, "phone": 375}
FAULTS = """() => {
    const all = selector => [...document.querySelectorAll(selector)];
    const prose = document.querySelector('article').cloneNode(true);
    prose.querySelectorAll('pre, code, mjx-container, style, script').forEach(e => e.remove());
    const markup = /.{0,30}(\\$|\\\\[a-z]{3,}|\\{[a-z:]+\\}`|np\\.float).{0,30}/g;
    return [
        ...all('article .math').filter(e => !e.querySelector('mjx-container'))
            .map(e => `unrendered mathematics: ${e.textContent}`),
        ...all('mjx-merror, mjx-container [style*="color: red"], mjx-container [mathcolor=red]')
            .map(e => `bad TeX: ${e.closest('mjx-container').textContent}`),
        ...(prose.textContent.match(markup) ?? []).map(text => `markup in the text: ${text}`),
        ...all('img').filter(e => !e.naturalWidth).map(e => `broken image: ${e.src}`),
        ...all('article img').filter(e => !e.alt || e.alt.endsWith('.png'))
            .map(e => `no alt text: ${e.closest('[id]').id}`),
    ];
}"""
# The theme clips what overflows the article, so look for that as well as for a scroll bar.
SIDEWAYS = """() => Math.max(...[...document.querySelectorAll('html, .bd-article-container')]
    .map(e => e.scrollWidth - e.clientWidth))"""
CUT_SOURCE = """() => [...document.querySelectorAll('.cell_output .highlight-python pre')]
    .filter(e => e.scrollWidth > e.clientWidth + 1).length"""


@cache
def parse(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


@pytest.fixture(scope="module")
def pages(site):
    found = sorted(site.glob("chapters/**/*.html"))
    assert found
    return {path.relative_to(site).as_posix(): path for path in found}


def visit(tab, url):
    tab.goto(url)
    tab.evaluate("window.MathJax?.startup?.promise")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_page_renders(tab, site_url, pages, screenshots, scheme):
    faults = []
    tab.on("pageerror", lambda error: faults.append(f"{tab.url}: {error}"))
    tab.on("response", lambda r: r.status < 400 or faults.append(f"{r.status}: {r.url}"))
    tab.emulate_media(color_scheme=scheme, reduced_motion="reduce")
    for name, path in pages.items():
        visit(tab, f"{site_url}/{name}")
        assert tab.locator("html").get_attribute("data-theme") == scheme
        tab.evaluate("document.querySelectorAll('article details').forEach(e => e.open = true)")
        faults += [f"{name}: {fault}" for fault in tab.evaluate(FAULTS)]
        for device, width in WIDTHS.items():
            tab.set_viewport_size({"width": width, "height": 1000})
            picture = screenshots / f"{path.stem}-{device}-{scheme}.png"
            tab.screenshot(path=picture, animations="disabled")
            if (excess := tab.evaluate(SIDEWAYS)) > 1:
                faults.append(f"{name}: {excess} pixels too wide on a {device}")
            if device == "desktop" and (n_cut := tab.evaluate(CUT_SOURCE)):
                faults.append(f"{name}: {n_cut} printed functions are cut off at the right")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("tex", [r"\nosuchmacro x", r"\frac{1}", "x^1^2"])
def test_bad_mathematics_would_be_noticed(tab, site_url, tex):
    visit(tab, f"{site_url}/chapters/report.html")
    tab.locator("article").evaluate("(article, tex) => article.append(tex)", rf"\({tex}\)")
    tab.evaluate("MathJax.typesetPromise()")
    assert any(fault.startswith("bad TeX") for fault in tab.evaluate(FAULTS))


def test_the_menu_opens_on_a_phone(tab, site_url):
    tab.set_viewport_size({"width": WIDTHS["phone"], "height": 800})
    visit(tab, f"{site_url}/chapters/report.html")
    tab.locator(".primary-toggle:visible").click()
    tab.locator(".bd-links").get_by_role("link", name="Bibliography").click(timeout=10_000)
    tab.wait_for_url("**/bibliography.html")


def test_no_link_within_the_site_is_broken(pages):
    broken = []
    for name, path in pages.items():
        for href in {link["href"] for link in parse(path).select("a[href]")}:
            url = urlsplit(href)
            if url.scheme:
                continue
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            if not target.is_file() or (
                url.fragment and not parse(target).find(id=unquote(url.fragment))
            ):
                broken.append(f"{name}: {href}")
    assert broken == []


def test_every_executed_page_offers_its_notebook(site):
    executed = json.loads((site / "report.json").read_text())["run_times"]
    assert executed
    for name in executed:
        assert parse(site / f"{name}.html").select(f'a[href$="_sources/{name}.ipynb"]'), name


def test_search_finds_feature_sign(tab, site_url):
    tab.goto(f"{site_url}/search.html?q=feature-sign")
    tab.locator('#search-results a[href*="feature_sign.html"]').first.wait_for()


def test_steppers_move(tab, site_url, pages):
    names = [name for name, path in pages.items() if parse(path).select(".stepper")]
    assert names
    for name in names:
        visit(tab, f"{site_url}/{name}")
        for stepper in tab.locator(".stepper:visible").all():
            frame = stepper.locator("img:visible")  # a locator insists on exactly one
            first = frame.get_attribute("src")
            stepper.get_by_role("button", name="Next").click()
            assert frame.get_attribute("src") != first
            stepper.get_by_role("button", name="Back").click()
            assert frame.get_attribute("src") == first
            stepper.get_by_role("slider").press("End")
            last = stepper.locator("img").count()
            assert f"(frame {last} of {last})" in frame.get_attribute("alt")
