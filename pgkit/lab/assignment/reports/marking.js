// Keeps what is typed on the summary in this browser, and saves it as marks.csv.
const sheet = JSON.parse(document.getElementById("sheet").textContent);
const filed = new Map(sheet.rows); // each student's cells, as the grader last read them
const storageKey = `pgkit marks ${location.pathname} ${document.title}`;
const fields = [...document.querySelectorAll("[data-column]")];
const state = document.getElementById("state");

const nameOf = (field) => JSON.stringify([field.dataset.student, field.dataset.column]);
const inFile = (field) => filed.get(field.dataset.student)[field.dataset.column] ?? "";

// Each edit notes what it replaced. Once the file says something else, the file wins.
function readEdits() {
  const stored = JSON.parse(localStorage.getItem(storageKey) ?? "{}");
  const current = fields.filter((field) => stored[nameOf(field)]?.was === inFile(field));
  return Object.fromEntries(current.map((field) => [nameOf(field), stored[nameOf(field)]]));
}

function showEdits() {
  const edits = readEdits();
  for (const field of fields) {
    const edit = edits[nameOf(field)];
    if (field.type !== "checkbox") field.value = edit?.now ?? inFile(field);
    else field.checked = edit ? edit.now === "yes" : field.defaultChecked;
  }
  report(edits);
  return edits;
}

function report(edits) {
  const count = Object.keys(edits).length;
  state.textContent = count ? `Entries that the totals do not include yet: ${count}` : "";
  const adjusted = new Set();
  for (const field of fields) {
    const { most, column, student } = field.dataset;
    const mark = Number(field.value.replace(",", ".").replace(/!+$/, ""));
    if (column === "adjustment" && parseFloat(field.value.replace(/[−,]/g, ""))) adjusted.add(student);
    if (column === "reason") field.required = adjusted.has(student);
    if (most) field.setCustomValidity(mark >= 0 && mark <= most ? "" : `Give 0 to ${most}.`);
  }
}

document.addEventListener("input", ({ target: field }) => {
  const edits = readEdits();
  const now = field.type === "checkbox" ? (field.checked ? "yes" : "") : field.value;
  edits[nameOf(field)] = { was: inFile(field), now };
  if (now === inFile(field)) delete edits[nameOf(field)];
  localStorage.setItem(storageKey, JSON.stringify(edits));
  report(edits);
});

document.getElementById("save").addEventListener("click", () => {
  if (fields.some((field) => !field.reportValidity())) return;
  const cells = structuredClone(filed);
  for (const [name, edit] of Object.entries(readEdits())) {
    const [student, column] = JSON.parse(name);
    cells.get(student)[column] = edit.now.trim();
  }
  const columns = [...new Set([...sheet.columns, ...[...cells.values()].flatMap(Object.keys)])];
  const table = [...cells].map(([student, own]) => [student, ...columns.map((c) => own[c] ?? "")]);
  // The quote keeps a spreadsheet from reading text as a formula.
  const guarded = (text) => text.replace(/(^|[;"\n])(?=[ \t]*[-+=@])(?![-+][\d.,]+%?$)/g, "$1'");
  const quoted = (text) => `"${guarded(text).replaceAll('"', '""')}"`;
  const lines = [["student", ...columns], ...table].map((row) => row.map(quoted).join(","));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([`\ufeff${lines.join("\r\n")}\r\n`], { type: "text/csv" }));
  link.download = "marks.csv";
  link.click();
});

window.addEventListener("storage", showEdits); // typed in another tab
localStorage.setItem(storageKey, JSON.stringify(showEdits()));
