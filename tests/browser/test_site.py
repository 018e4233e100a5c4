"""Every page at both widths and in both themes, and each control that a reader uses."""

import functools
import json
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pytest
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]
TOC = (ROOT / "_toc.yml").read_text(encoding="utf-8")
PAGES = re.findall(r"(?:root|file): (\S+)", TOC)
NOTEBOOKS = {
    name: path.read_text(encoding="utf-8")
    for name in PAGES
    if (path := ROOT / f"{name}.ipynb").exists()
}
CHAPTER = "book/liang/01-bayes-rule.html"

FAULTS = r"""() => {
  const all = selector => [...document.querySelectorAll(selector)];
  const brief = element => element.textContent.trim().slice(0, 60);
  const prose = document.querySelector("article").cloneNode(true);
  prose.querySelectorAll("pre, code, style, script, mjx-container")
    .forEach(element => element.remove());
  return {
    brokenTeX: all("mjx-merror, mjx-container [style*='color: red']").map(brief),
    rawMarkup: prose.textContent
      .match(/.{0,20}(\\[a-zA-Z(\[]|\$|:::|\)=|\]\(#).{0,20}/g) ?? [],
    noAltText: all("article img")
      .filter(image => image.alt.split(" ").length < 4).map(image => image.alt),
    brokenImages: all("img").filter(image => !image.naturalWidth).map(i => i.src),
    cutEquations: all("div.math")
      .filter(math => math.scrollWidth > math.clientWidth + 4).map(brief),
    sideways: document.documentElement.scrollWidth > innerWidth ? ["page"] : [],
  };
}"""


def local_path(url):
    return Path(url2pathname(urlsplit(url).path))


@functools.cache
def anchors(path):
    return set(re.findall(r'\bid="([^"]+)"', path.read_text(encoding="utf-8")))


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [1400, 390])
@pytest.mark.parametrize("name", PAGES)
def test_page_displays_whole(visit, name, width, scheme):
    page = visit(f"{name}.html", width, scheme)
    expect(page.locator("html")).to_have_attribute("data-theme", scheme)
    page.evaluate(
        """() => document.querySelectorAll(".toggle-hidden")
           .forEach(folded => folded.classList.remove("toggle-hidden"))"""
    )
    assert {kind: found for kind, found in page.evaluate(FAULTS).items() if found} == {}


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(visit, name):
    page = visit(f"{name}.html")
    links = page.locator("a[href]").evaluate_all("links => links.map(a => a.href)")
    for link in {link for link in links if link.startswith("file:")}:
        assert local_path(link).exists(), link
        if fragment := unquote(urlsplit(link).fragment):
            assert fragment in anchors(local_path(link)), link
    if name in NOTEBOOKS:
        download = page.locator("a.btn-download-source-button").evaluate("a => a.href")
        downloaded = local_path(download).read_text(encoding="utf-8")
        assert json.loads(downloaded) == json.loads(NOTEBOOKS[name])


def test_the_top_of_the_site_leads_to_the_front_page(visit):
    page = visit("book/index.html")
    page.goto((ROOT / "_build/html/index.html").as_uri(), wait_until="commit")
    page.wait_for_url("**/book/index.html")
    expect(page.locator("article h1")).to_contain_text("Empirical Bayes")


def test_menu_opens_on_a_phone(visit):
    page = visit(CHAPTER, width=390)
    page.locator("button.primary-toggle:visible").click()
    page.locator("dialog[open]").get_by_role("link", name="A monotone").click()
    expect(page.locator("article h1")).to_contain_text("A monotone")


@pytest.mark.parametrize("width", [1400, 390])
def test_search_finds_a_chapter(visit, width):
    page = visit(CHAPTER, width)
    page.locator("button.search-button__button:visible").last.click()
    page.keyboard.type("Hachemeister")
    page.keyboard.press("Enter")
    expect(
        page.locator("#search-results a[href*='11-credibility']").first
    ).to_be_visible()


def test_a_solution_unfolds(visit):
    solution = visit(CHAPTER).locator("div.solution").first
    folded = solution.bounding_box()["height"]
    assert folded < 80
    solution.locator(".admonition-title").click()
    expect(solution.locator(".cell_output")).to_be_visible()
    expect(solution).not_to_have_class(re.compile("toggle-hidden"))
    assert solution.bounding_box()["height"] > 3 * folded


@pytest.mark.parametrize("name", [n for n in NOTEBOOKS if "eb-slider" in NOTEBOOKS[n]])
def test_slider_works_by_keyboard_and_prints_as_a_figure(visit, name):
    page = visit(f"{name}.html")
    slider = page.locator(".eb-slider").first
    slider.locator("input").press("Home")
    picture = slider.locator("img").get_attribute("src")
    value = slider.locator("output").inner_text()
    # The theme binds this key to "next page", except inside an input.
    slider.locator("input").press("ArrowRight")
    expect(slider.locator("output")).not_to_have_text(value)
    assert slider.locator("img").get_attribute("src") != picture
    page.emulate_media(media="print")
    expect(slider.locator("input")).to_be_hidden()
    expect(slider.locator("img")).to_be_visible()
