// Brings to life the answer boxes that book/_ext/pgbook/answers.py puts on a page.
(() => {
  const STATIC = new URL(".", document.currentScript.src);
  const megabytes = (bytes) => (bytes / 1e6).toFixed(0);

  // What both kinds of box do: keep the answer, show a verdict, and tick the heading.
  function controls(box) {
    const { name } = box.dataset;
    const part = (selector) => box.querySelector(selector);
    const heading = box.closest("section").querySelector("h3");
    const tick = Object.assign(document.createElement("span"), { className: "tick", textContent: "✓ solved" });
    heading.querySelector(".headerlink").before(" ", tick);
    tick.hidden = !Saved.get(name).solved;

    function keep(changes) {
      part(".not-kept").hidden = Saved.update(name, changes);
      if ("solved" in changes) tick.hidden = !changes.solved;
    }
    function say(text, status = "") {
      part(".verdict").textContent = text;
      part(".verdict").dataset.status = status;
    }
    function judge({ text, status }) {
      say(text, status);
      keep({ solved: status === "passed" });
    }
    part(".reset").addEventListener("click", () => judge({ text: "" }));
    // The box takes the place of the starter above it and the notebook's link below.
    box.previousElementSibling.hidden = box.nextElementSibling.hidden = true;
    box.hidden = false;
    return { name, part, keep, say, judge };
  }

  // The build has worked out every verdict, and the range of numbers that earns each.
  function lookUp({ rows, wrong, blank }, text) {
    if (!text.trim()) return blank;
    let numbers = [NaN];
    try {
      numbers = readNumbers(text);
    } catch {} // and so it is not a number
    if (!numbers.every(Number.isFinite)) {
      return { status: "error", text: "Give a number such as 0.25, or a sum such as 1/3 or 2 * log(4)." };
    }
    const count = rows[0].low.length;
    if (numbers.length !== count) {
      return { status: "wrong", text: `Give ${count} number(s), not ${numbers.length}.` };
    }
    const misses = ({ low, high }) => numbers.findIndex((x, i) => x < low[i] || x > high[i]);
    const verdict = rows.find((row) => misses(row) < 0) ?? wrong[misses(rows[0])];
    const shown = numbers.map((x) => +x.toPrecision(6)).join(", ");
    return { ...verdict, text: verdict.text.replace("{}", count > 1 ? `[${shown}]` : shown) };
  }

  function pencilProblem(box) {
    const { name, part, keep, judge } = controls(box);
    const input = part("input");
    input.value = Saved.get(name).answer ?? "";
    input.oninput = () => keep({ answer: input.value });
    part(".reset").onclick = () => keep({ answer: (input.value = "") });
    box.onsubmit = (event) => {
      event.preventDefault();
      judge(lookUp(JSON.parse(box.dataset.verdicts), input.value));
    };
  }

  // One Python serves the page, one check at a time. To stop it is to end its worker.
  let worker;
  let stopRunning;
  function runInPython(task, onProgress) {
    stopRunning?.();
    worker ??= new Worker(new URL("python-worker.js", STATIC), { type: "module" });
    worker.postMessage(task);
    return new Promise((resolve) => {
      function finish(outcome) {
        if (!outcome.result) {
          worker.terminate();
          worker = undefined;
        }
        stopRunning = undefined;
        resolve(outcome);
      }
      stopRunning = () => finish({ failed: "stopped" });
      worker.onerror = (event) => {
        event.preventDefault();
        finish({ failed: "start", why: event.message ?? "no connection" });
      };
      worker.onmessage = ({ data }) => (data.result || data.failed ? finish(data) : onProgress(data));
    });
  }

  let editorScript;
  const loadEditor = () =>
    (editorScript ??= new Promise((onload, reject) => {
      const onerror = () => reject((editorScript = undefined));
      const src = new URL("../python/editor.js", STATIC);
      document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
    }));

  function codeExercise(box) {
    const { name, part, keep, say, judge } = controls(box);
    const listing = part(".listing"); // stands in until the editor comes, and on paper
    const starter = listing.textContent;
    const [button, reset, progress, printed] = [".check", ".reset", "progress", ".printed"].map(part);
    let editor, beforeReset;
    let running = false;
    listing.textContent = Saved.get(name).answer ?? starter;

    function changed(answer) {
      listing.textContent = answer;
      keep({ answer: answer === starter ? undefined : answer });
      beforeReset = undefined;
      reset.textContent = "Reset";
    }

    async function openEditor() {
      try {
        await loadEditor();
      } catch {
        return say("The editor could not be downloaded. Press Check to try again.", "error");
      }
      editor ??= Editor.create(part(".editor"), {
        text: listing.textContent,
        label: `Your answer to ${name}`,
        onChange: changed,
        onSubmit: () => running || check(),
      });
    }

    function showProgress({ loaded, total, running }) {
      progress.hidden = !(loaded < total);
      if (!progress.hidden) progress.value = loaded / total;
      const size = megabytes(total);
      const text = running ? "Running…" : loaded < total ? `Downloading Python, ${size} MB…` : "Starting Python…";
      if (text !== part(".verdict").textContent) say(text);
    }

    async function check() {
      if (!editor) return say(""), openEditor();
      running = true;
      button.textContent = "Stop";
      printed.hidden = true;
      showProgress({ running: worker });
      const task = { name, code: listing.textContent, sizes: JSON.parse(box.dataset.sizes) };
      const { result, failed, why } = await runInPython(task, showProgress);
      running = false;
      button.textContent = "Check";
      progress.hidden = true;
      editor.pointTo(result?.line, result?.text);
      if (result) {
        judge(result);
        printed.hidden = !(printed.textContent = result.printed.trimEnd());
      } else {
        const messages = {
          stopped: "Stopped.",
          start: `Python could not be downloaded and started (${why}). Press Check to try again.`,
          run: `Python crashed (${why}). The next check starts it afresh.`,
        };
        say(messages[failed], "error");
      }
    }

    button.onclick = (event) => {
      if (!running) check();
      else if (event.detail < 2) stopRunning(); // a double click means Check
    };
    reset.onclick = () => {
      if (running) stopRunning();
      printed.hidden = true;
      const [before, after] = [listing.textContent, beforeReset ?? starter];
      editor?.write(after);
      editor?.pointTo();
      changed(after);
      if (after === starter && before !== starter) {
        beforeReset = before;
        reset.textContent = "Undo";
      }
    };
    const nearby = new IntersectionObserver(
      (entries) => entries.some((e) => e.isIntersecting) && (nearby.disconnect(), openEditor()),
      { rootMargin: "1500px" },
    );
    nearby.observe(box);
  }

  document.querySelectorAll(".answer[data-verdicts]").forEach(pencilProblem);
  // A page opened from disk may start no worker, so it keeps its links to the notebook.
  if (location.protocol !== "file:") document.querySelectorAll(".answer[data-sizes]").forEach(codeExercise);
})();
