// Runs pgkit.check in Pyodide, off the page's thread so that it can be stopped.
const FOLDER = new URL("../python/", import.meta.url);
let ready;

async function start(sizes) {
  // Pyodide reports no progress, and waits for ever on a failed download. So its files
  // are fetched here, and handed over when it asks for them.
  const total = Object.values(sizes).reduce((a, b) => a + b);
  const files = new Map();
  let loaded = 0;
  async function download(url) {
    const response = await fetch(url, { cache: "no-cache" });
    if (!response.ok) throw new Error(`${url.pathname}: error ${response.status}`);
    const count = new TransformStream({
      transform(chunk, next) {
        postMessage({ loaded: (loaded += chunk.length), total });
        next.enqueue(chunk);
      },
    });
    files.set(url.href, await new Response(response.body.pipeThrough(count)).arrayBuffer());
  }
  const inFolder = (name) => new URL(name, FOLDER);
  const [{ loadPyodide }] = await Promise.all([
    import(inFolder("pyodide.mjs")),
    import(inFolder("pyodide.asm.mjs")),
    ...Object.keys(sizes).map(inFolder).map(download),
  ]);
  const headers = { "Content-Type": "application/wasm" }; // only the one file minds
  self.fetch = async (url) => new Response(files.get(`${url}`), { headers });

  const pyodide = await loadPyodide({ indexURL: FOLDER.href });
  pyodide.setStdin({ error: true });
  const extractDir = pyodide.runPython("import site; site.getsitepackages()[0]");
  for (const name of ["packages.zip", "pgkit.zip"]) {
    pyodide.unpackArchive(files.get(inFolder(name).href), "zip", { extractDir });
  }
  files.clear();
  return pyodide.pyimport("check_answer").check_answer;
}

onmessage = async ({ data: { sizes, name, code } }) => {
  let stage = "start";
  try {
    const check = await (ready ??= start(sizes));
    stage = "run";
    postMessage({ running: true });
    postMessage({ result: JSON.parse(check(name, code)) });
  } catch (error) {
    postMessage({ failed: stage, why: `${error.message}`.trim().split("\n").at(-1) });
  }
};
