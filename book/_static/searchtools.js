// Takes the place of Sphinx's search, which finds only pages. This one finds passages,
// definitions first, in the index that book/_ext/pgbook/search.py writes.
const Search = (() => {
  const WORD = /[\p{Script=Han}]|[\p{L}\p{N}]+/gu;
  const TEX = "\0"; // stands on both sides of a formula
  const WEIGHTS = { title: 3, literal_block: 0.3, desc_signature: 0.5 };
  const RESULTS = 40;
  const EXCERPT_WORDS = 45;
  const parameters = new URLSearchParams(location.search);

  const known = new Map();
  let stemmer;
  function stem(word) {
    stemmer ??= new Stemmer();
    // The stemmer knows only American spelling.
    const american = () => word.replace(/(?<=.{3})is(e[ds]?|ing|ations?|ers?)$/, "iz$1");
    if (!known.has(word)) known.set(word, stemmer.stemWord(american()));
    return known.get(word);
  }
  const words = (text) => text.toLowerCase().match(WORD) ?? [];
  const stems = (text) => words(text).map(stem);
  const prose = (text) => text.split(TEX).filter((_, i) => i % 2 === 0).join(" ");

  function telling(query) {
    const rare = words(query).filter((word) => !stopwords.includes(word));
    return (rare.length ? rare : words(query)).map(stem);
  }

  function find({ passages, names }, query) {
    const wanted = telling(query);
    const phrase = stems(query).join(" ");
    const found = new Map(); // each passage, and the address to reach it by
    for (const form of [words, stems]) {
      for (const [name, address] of names) {
        if (form(name).join() !== form(query).join()) continue;
        const passage = passages.find(({ at }) => at.includes(address));
        if (passage && !found.has(passage)) found.set(passage, address);
      }
    }
    const scored = passages.map((passage) => {
      const has = (passage.stems ??= stems(prose(passage.text)));
      const counts = wanted.map((word) => has.filter((w) => w === word).length);
      let score = Math.min(...counts) / (has.length + 30);
      if (` ${has.join(" ")} `.includes(` ${phrase} `)) score *= 10;
      return { passage, score: score * (WEIGHTS[passage.kind] ?? 1) };
    });
    for (const { passage, score } of scored.sort((a, b) => b.score - a.score)) {
      if (score > 0 && !found.has(passage)) found.set(passage, passage.at[0]);
    }
    return [...found];
  }

  // Some words around the first match. A formula is kept whole, for MathJax to set.
  function excerpt(text, query) {
    const pieces = text.match(/(?:\0[^\0]*\0|[^\s\0])+\s*/g) ?? [];
    const wanted = telling(query);
    const first = pieces.findIndex((p) => stems(prose(p)).some((w) => wanted.includes(w)));
    const start = Math.max(0, Math.min(first - 12, pieces.length - EXCERPT_WORDS));
    const end = start + EXCERPT_WORDS;
    const cut = pieces.slice(start, end).join("");
    return `${start ? "… " : ""}${cut}${end < pieces.length ? "…" : ""}`;
  }

  function element(tag, properties, text = "") {
    const made = Object.assign(document.createElement(tag), properties);
    text.split(TEX).forEach((part, i) => {
      made.append(i % 2 ? element("span", { className: "math" }, `\\(${part}\\)`) : part);
    });
    return made;
  }

  function mark(root, query) {
    const wanted = telling(query);
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    const texts = [];
    while (walker.nextNode()) texts.push(walker.currentNode);
    for (const text of texts) {
      if (text.parentElement.closest(".math, svg, style, script, .answer")) continue;
      for (const match of [...text.data.matchAll(WORD)].reverse()) {
        if (!wanted.includes(stem(match[0].toLowerCase()))) continue;
        const range = new Range();
        range.setStart(text, match.index);
        range.setEnd(text, match.index + match[0].length);
        range.surroundContents(element("mark", { className: "highlighted" }));
      }
    }
  }

  async function setIndex(index) {
    const query = parameters.get("q");
    const found = find(index, query);
    const list = element("ul", { className: "search" });
    for (const [passage, address] of found.slice(0, RESULTS)) {
      const href = address.replace("#", `?${new URLSearchParams({ mark: query })}#`);
      const item = list.appendChild(element("li"));
      item.append(element("a", { href }, passage.under));
      if (!passage.under.endsWith(passage.text)) {
        item.append(element("p", { className: "context" }, excerpt(passage.text, query)));
        mark(item.lastChild, query);
      }
    }
    let summary = `${found.length} passage${found.length === 1 ? "" : "s"} found.`;
    if (found.length > RESULTS) summary += ` These are the best ${RESULTS}.`;
    if (!found.length) summary = "No passage has all of those words. Try fewer, or the glossary.";
    const results = document.getElementById("search-results");
    results.replaceChildren(element("p", { role: "status" }, summary), list);
    await MathJax.startup.promise;
    await MathJax.typesetPromise([...list.querySelectorAll(".math")]);
  }

  document.addEventListener("DOMContentLoaded", () => {
    if (!document.getElementById("search-results")) return;
    const query = parameters.get("q") ?? "";
    for (const box of document.querySelectorAll("input[name=q]")) box.value = query;
    if (words(query).length) document.head.append(element("script", { src: "passages.js" }));
  });

  return { setIndex, find, mark };
})();
