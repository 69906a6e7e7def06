// What the reader has typed and solved, kept in this browser, and the front page's counts.
const Saved = (() => {
  // Several copies of the book may share one host.
  const prefix = `pgbook:${new URL("..", document.currentScript.src).pathname}:`;

  function get(name) {
    try {
      return JSON.parse(localStorage.getItem(prefix + name)) ?? {};
    } catch {
      return {};
    }
  }

  // Whether it was kept: a browser may refuse to store anything.
  function update(name, changes) {
    try {
      localStorage.setItem(prefix + name, JSON.stringify({ ...get(name), ...changes }));
      return true;
    } catch {
      return false;
    }
  }

  function showCounts() {
    for (const count of document.querySelectorAll(".solved-count")) {
      const names = count.dataset.exercises.split(" ");
      const solved = names.filter((name) => get(name).solved).length;
      count.textContent = `${solved} of ${names.length} solved`;
      count.classList.toggle("all-solved", solved === names.length);
    }
  }
  showCounts();
  for (const event of ["pageshow", "storage"]) addEventListener(event, showCounts);

  document.querySelector(".forget-answers")?.addEventListener("click", () => {
    if (!confirm("Delete all your answers and ticks in this book?")) return;
    for (const key of Object.keys(localStorage)) {
      if (key.startsWith(prefix)) localStorage.removeItem(key);
    }
    showCounts();
  });

  return { get, update };
})();
