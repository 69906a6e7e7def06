"""Finding a definition: by search, the glossary, the notation and the reference."""

import dataclasses
import re
from urllib.parse import urlencode

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from pgkit.settings import Settings

PHONE = {"viewport": {"width": 390, "height": 700}, "has_touch": True}


def links_of(page, selector):
    return BeautifulSoup(page.read_bytes(), "html.parser").select(selector)


def first_results(page, book, queries, count=1):
    """The top addresses for each query, from the page's own search."""
    index = (book / "passages.js").read_text().removeprefix("Search.setIndex")
    return page.evaluate(
        f"""([queries, count]) => {{
            const index = {index};
            const best = (query) => Search.find(index, query).slice(0, count);
            return queries.map((query) => best(query).map((result) => result[1]));
        }}""",
        [queries, count],
    )


def test_each_term_of_the_glossary_is_found_at_its_definition(visit, book):
    terms = links_of(book / "book/glossary.html", "article td:first-child a")
    assert len(terms) > 50
    found = first_results(
        visit(book, "search.html", "file"), book, [t.text for t in terms]
    )
    assert found == [[f"book/{term['href']}"] for term in terms]


@pytest.mark.parametrize("name", ["glossary", "notation"])
def test_terms_and_symbols_link_to_a_passage(book, name):
    links = links_of(book / f"book/{name}.html", "article td a.internal")
    assert links
    assert [link for link in links if not re.search(r"#.", link["href"])] == []


def test_each_setting_is_found_at_its_entry(visit, book):
    names = [field.name for field in dataclasses.fields(Settings)]
    page = visit(book, "search.html", "file")
    # A word such as "advantage" is a term first.
    for name, found in zip(names, first_results(page, book, names, 2), strict=True):
        entry = f"book/api.html#setting-{name.replace('_', '-')}"
        assert entry in found[: 1 if "_" in name else 2]


@pytest.mark.parametrize(
    ("query", "scheme", "lands_in"),
    [
        ("leave-one-out", "http", "advantages"),
        ("Baselines", "file", "advantages"),
        ("max_grad_norm", "file", "api"),
    ],
)
def test_a_result_leads_to_its_passage_marked(visit, book, query, scheme, lands_in):
    page = visit(book, f"search.html?{urlencode({'q': query})}", scheme, **PHONE)
    expect(page.locator("#search-results mark").first).to_be_visible()
    expect(page.locator("#search-results .math:not(:has(svg))")).to_have_count(0)
    assert not re.search(r"\\[a-z]+\{|Download", page.inner_text("#search-results"))
    page.locator("#search-results a").first.tap()
    expect(page).to_have_url(re.compile(rf"/{lands_in}\.html\?.*#(def|setting)-"))
    expect(page.locator("article mark").first).to_be_in_viewport()


def test_a_query_stays_text(visit, sample):
    query = "<img src=x onerror=alert(1)> ("
    page = visit(sample.site, f"search.html?{urlencode({'q': query})}", "file")
    expect(page.get_by_text("No passage has all of those words")).to_be_visible()
    expect(page.locator(".bd-search-container input")).to_have_value(query)


def test_chapters_link_to_the_reference(book):
    assert links_of(
        book / "book/cartpole.html", "article a[href='api.html#pgkit.train']"
    )
