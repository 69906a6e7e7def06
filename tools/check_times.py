"""Time the checks of code on the page, in Chromium, on the built site.

Each chapter is opened in a new profile, so its first check downloads and starts Python.
"""

import os
import shutil
import statistics
import sys
import threading
import time

from playwright.sync_api import Locator, expect, sync_playwright
from serve import SITE, server_for

from pgkit.lab.catalog import chapters, find


def seconds_to_check(box: Locator) -> float:
    box.scroll_into_view_if_needed()
    box.get_by_role("textbox").fill(find(box.get_attribute("data-name") or "").solution)
    start = time.perf_counter()
    box.get_by_role("button", name="Check").click()
    done = "box => box.querySelector('.verdict').dataset.status"
    box.page.wait_for_function(done, arg=box.element_handle(), timeout=120_000)
    seconds = time.perf_counter() - start
    expect(box.get_by_role("status")).to_contain_text("✓ passed")
    return seconds


def main() -> None:
    if not (SITE / "python").exists():
        sys.exit("The site has no checks of code: run make book first.")
    server = server_for(SITE)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    times: dict[str, dict[str, float]] = {"first": {}, "later": {}}
    with sync_playwright() as playwright:
        path = shutil.which(os.environ.get("CHROMIUM", "chromium"))
        browser = playwright.chromium.launch(executable_path=path)
        for chapter in sys.argv[1:] or chapters():
            page = browser.new_page()
            page.goto(f"http://127.0.0.1:{server.server_port}/book/{chapter}.html")
            page.evaluate("MathJax.startup.promise")
            boxes = page.locator(".answer[data-sizes]").all()
            if boxes:
                times["first"][chapter] = seconds_to_check(boxes[0])
            for box in boxes[1:] + boxes[:1]:
                name = box.get_attribute("data-name") or ""
                times["later"][name] = seconds_to_check(box)
            page.close()
    for kind, seconds in times.items():
        slowest = max(seconds, key=seconds.__getitem__)
        print(
            f"{kind} check: median {statistics.median(seconds.values()):.2f} s of "
            f"{len(seconds)}, slowest {seconds[slowest]:.2f} s ({slowest})"
        )


if __name__ == "__main__":
    main()
