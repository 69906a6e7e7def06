// What the theme lacks for reading on a phone, from a link, from disk and on paper.
(() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const typeset = new Promise((resolve) => addEventListener("load", resolve)).then(
    () => window.MathJax?.startup?.promise,
  );

  // Whatever is too wide keeps its size, scrolls, and shows that it does.
  function cueScrolling(box) {
    const update = () => {
      const hidden = box.scrollWidth - box.clientWidth;
      box.classList.toggle("too-wide", hidden > 2);
      box.classList.toggle("more-to-the-right", hidden - box.scrollLeft > 2);
    };
    const observer = new ResizeObserver(() => requestAnimationFrame(update));
    for (const part of [box, box.firstElementChild]) if (part) observer.observe(part);
    box.addEventListener("scroll", update);
  }

  // A figure that has shrunk to fit is enlarged in place, so its sliders stay at hand.
  function offerToEnlarge(picture) {
    const frame = Object.assign(document.createElement("div"), { className: "figure-frame" });
    const button = Object.assign(document.createElement("button"), {
      className: "enlarge",
      textContent: "Enlarge",
    });
    const width = parseFloat(picture.style.width) || +picture.getAttribute("width") || 700;
    frame.style.setProperty("--full-width", `${width}px`);
    picture.replaceWith(frame, button);
    frame.append(picture);

    function toggle(event) {
      if (button.hidden) return;
      const x = event.target === button ? 0 : event.clientX - frame.getBoundingClientRect().x;
      button.textContent = frame.classList.toggle("enlarged") ? "Fit to the page" : "Enlarge";
      frame.scrollLeft = x * (width / frame.clientWidth - 1); // the spot tapped stays put
    }
    frame.onclick = button.onclick = toggle;
    new ResizeObserver(() =>
      requestAnimationFrame(() => {
        button.hidden = frame.clientWidth > 0.85 * width && !frame.matches(".enlarged");
      }),
    ).observe(frame);
    cueScrolling(frame);
  }

  // Show the passage that a link leads to, and in it the words that were searched for.
  function land() {
    all(".landed").forEach((old) => old.classList.remove("landed"));
    const target = document.getElementById(location.hash.slice(1));
    if (!target?.closest(".bd-article")) return;
    for (const fold of all("details")) fold.open ||= fold.contains(target);
    const passage = target.matches("span:empty") ? target.parentElement : target;
    (passage.querySelector(":scope > :is(h1, h2, h3, h4)") ?? passage).classList.add("landed");
    const query = new URLSearchParams(location.search).get("mark");
    if (query && !document.querySelector("mark.highlighted")) Search.mark(passage, query);
    return target;
  }

  // Paper gets the light theme, with every fold open.
  let restore;
  function dressFor(paper) {
    if (paper && !restore) {
      const { dataset } = document.documentElement;
      const [theme, folds] = [dataset.theme, all(".bd-article details:not([open])")];
      const set = (name, open) => {
        dataset.theme = name;
        for (const fold of folds) fold.open = open;
      };
      set("light", true);
      restore = () => set(theme, false);
    } else if (!paper) {
      restore?.();
      restore = undefined;
    }
  }
  addEventListener("beforeprint", () => dressFor(true));
  addEventListener("afterprint", () => dressFor(false));
  matchMedia("print").addEventListener("change", (event) => dressFor(event.matches));

  for (const drawer of all("dialog[id$=sidebar-modal]")) {
    drawer.addEventListener("click", (event) => event.target.closest("a") && drawer.close());
  }

  // From disk, a browser opens a linked file in place of saving it.
  const notebook = document.querySelector("a[data-file]");
  if (notebook && location.protocol === "file:") {
    for (const link of all("a[download$='.ipynb']")) link.href = notebook.dataset.file;
  }

  all(".cell_output img, .cell_output .text_html > svg").forEach(offerToEnlarge);
  addEventListener("hashchange", land);
  const target = land();
  typeset.then(() => {
    const boxes = "mjx-container, .pst-scrollable-table-container, .text_html, .highlight pre";
    all(`.bd-article :is(${boxes})`).forEach(cueScrolling);
    // Setting the maths has moved everything, unless the browser is restoring a position.
    if (performance.getEntriesByType("navigation")[0]?.type === "navigate") {
      target?.scrollIntoView({ behavior: "instant" });
    }
  });
})();
