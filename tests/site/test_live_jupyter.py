"""The sample chapter's notebook, run and played with in a real JupyterLab."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

WAVE, LINE = 'A "wave" <of> the chosen shape.', "A line that grows."


@pytest.fixture
def address(browser, sample, tmp_path):
    shutil.copy(sample.notebook, tmp_path)
    token = secrets.token_hex()
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--ServerApp.port=0",
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    folders = {f"JUPYTER_{k}_DIR": str(tmp_path) for k in ("CONFIG", "DATA", "RUNTIME")}
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options],
        cwd=tmp_path,
        env=os.environ
        | folders
        | {"JUPYTER_TOKEN": token, "PYTHONPATH": str(sample.root)},
    )
    try:
        # The server writes this page just after the file that holds its address.
        while not list(tmp_path.glob("jpserver-*-open.html")):
            assert server.poll() is None
            time.sleep(0.1)
        info = json.loads(next(tmp_path.glob("jpserver-*.json")).read_text())
        yield f"{info['url']}lab/tree/loss.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait()


def test_dragging_a_slider_redraws_its_figure(browser, address):
    page = browser.new_page(viewport={"width": 1200, "height": 5000})
    page.set_default_timeout(120_000)
    page.goto(address)
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext"
        "?.session?.kernel?.status === 'idle'"
    )
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")

    live = page.locator(".jupyter-widgets")
    figure = live.get_by_alt_text(WAVE)
    before = figure.get_attribute("src")
    track = page.locator(".widget-slider", has_text="Frequency")
    box = track.locator(".noUi-base").bounding_box()
    track.locator(".noUi-handle").hover()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"], steps=5)
    page.mouse.up()
    expect(track.locator(".widget-readout")).to_have_text("0.5")
    expect(figure).not_to_have_attribute("src", before, timeout=30_000)

    page.get_by_role("button", name="Train").dblclick()
    expect(live.get_by_alt_text(LINE)).to_be_visible(timeout=30_000)
    expect(page.get_by_role("button", name="Train")).to_be_disabled()
    for alt in (WAVE, LINE):
        expect(page.get_by_alt_text(alt)).to_have_count(2, timeout=30_000)
        expect(page.get_by_alt_text(alt).filter(visible=True)).to_have_count(1)
    assert page.locator(".jp-RenderedMarkdown mjx-container").count() > 5
    assert page.locator("mjx-merror").count() == 0
    expect(page.get_by_text("A trajectory costs $1 and has")).to_be_visible()
    assert page.get_by_text("Traceback").count() == 0

    # Reopened with a new kernel, the notebook has no widgets but still its pictures.
    page.evaluate("jupyterapp.commands.execute('docmanager:save')")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    page.reload()
    for alt in (WAVE, LINE):
        expect(page.get_by_alt_text(alt)).to_be_visible(timeout=120_000)
    expect(page.get_by_text("Frequency: 0.5; Shape: sin")).to_be_visible()
