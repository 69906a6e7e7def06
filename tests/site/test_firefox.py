"""The sample chapter in stock Firefox, which playwright cannot drive."""

import json
import os
import re
import subprocess
from contextlib import closing

import pytest
import websocket

USE_THE_PAGE = """(async () => {
    const find = (selector) => document.querySelector(selector);
    async function until(selector) {
        while (!find(selector)) await new Promise((go) => setTimeout(go, 50));
        return find(selector);
    }
    await MathJax.startup.promise;
    const widths = [...document.querySelectorAll(".math")].map(
        (formula) => formula.querySelector("svg").width.baseVal.value);

    const [picture, slider] = [find(".sliders img"), find(".sliders input")];
    const before = picture.src;
    slider.stepUp();
    slider.dispatchEvent(new Event("input", {bubbles: true}));
    await picture.decode();

    find(".answer input").value = "3 * 8";
    find("[data-name=spider-legs] .check").click();

    find("[data-name=count-legs]").scrollIntoView({behavior: "instant"});
    const editor = await until(".cm-content");
    editor.focus();
    getSelection().selectAllChildren(editor);
    document.execCommand("insertText", false, "count_legs = lambda n: 6 * n");
    await until(".cm-line:only-child");
    find("[data-name=count-legs] .check").click();
    const code = await until("[data-name=count-legs] .verdict:not([data-status=''])");

    return JSON.stringify({
        widths,
        moved: picture.src !== before,
        pencil: find("[data-name=spider-legs] .verdict").textContent,
        code: code.textContent,
    });
})()"""


@pytest.fixture
def firefox(firefox_path, tmp_path):
    """A function that sends Firefox a WebDriver BiDi command, and gives the result."""
    process = subprocess.Popen(
        [
            firefox_path,
            "--headless",
            "--remote-debugging-port=0",
            "--profile",
            tmp_path,
        ],
        env=os.environ | {"HOME": str(tmp_path)},
        stderr=subprocess.PIPE,
        text=True,
    )

    def send(method, **params):
        socket.send(json.dumps({"id": 0, "method": method, "params": params}))
        reply = json.loads(socket.recv())
        assert reply["type"] == "success", reply
        return reply["result"]

    try:
        addresses = (re.search(r"ws://\S+", line) for line in process.stderr)
        address = f"{next(filter(None, addresses))[0]}/session"
        socket = websocket.create_connection(address, 300, suppress_origin=True)
        with closing(socket):
            send("session.new", capabilities={})
            yield send
    finally:
        process.terminate()
        process.wait()


def test_maths_a_slider_and_checks_work(sample, runtime, serve, firefox):
    tab = firefox("browsingContext.create", type="tab")["context"]
    address = f"{serve(sample.site)}/book/loss.html"
    firefox("browsingContext.navigate", url=address, wait="complete", context=tab)
    done = firefox(
        "script.evaluate",
        expression=USE_THE_PAGE,
        target={"context": tab},
        awaitPromise=True,
    )
    assert done["type"] == "success", done
    seen = json.loads(done["result"]["value"])
    assert min(seen["widths"]) > 0
    assert seen["moved"]
    assert seen["pencil"] == "spider-legs: ✓ passed"
    assert seen["code"].endswith("Likely cause: You counted an insect's legs.")
