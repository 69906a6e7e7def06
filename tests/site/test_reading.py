"""Reading the book on a phone, and from disk."""

import pytest
from playwright.sync_api import expect

PHONE = {"viewport": {"width": 390, "height": 700}, "has_touch": True}


def test_choosing_a_section_closes_the_drawer(visit, sample):
    page = visit(sample.site, "book/loss.html", "file", **PHONE)
    page.locator(".secondary-toggle:visible").tap()
    page.locator("dialog[open]").get_by_role("link", name="Cells").tap()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.get_by_role("heading", name="Cells")).to_be_in_viewport()


def test_a_tap_enlarges_a_figure_and_its_sliders_still_work(visit, sample):
    page = visit(sample.site, "book/loss.html", "file", **PHONE)
    figure = page.locator(".sliders").first
    picture = figure.locator("img")
    expect(figure.get_by_role("button", name="Enlarge")).to_be_visible()
    picture.tap()
    before = picture.get_attribute("src")
    figure.get_by_label("Frequency").press("End")
    expect(picture).not_to_have_attribute("src", before)
    assert picture.bounding_box()["width"] == 700
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    figure.get_by_role("button", name="Fit to the page").press("Enter")
    assert picture.bounding_box()["width"] < 390


@pytest.mark.parametrize("scheme", ["http", "file"])
def test_the_notebook_is_saved_as_a_file(visit, sample, scheme):
    page = visit(sample.site, "book/loss.html", scheme)
    with page.expect_download() as download:
        page.get_by_text("Download notebook").click()
    assert download.value.suggested_filename == "loss.ipynb"
    assert download.value.path().read_bytes() == sample.notebook.read_bytes()
