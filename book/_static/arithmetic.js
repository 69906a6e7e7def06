// Reads what is typed for a pencil problem: numbers or sums, with commas between them.
function readNumbers(text) {
  const FUNCTIONS = { __proto__: null, sqrt: Math.sqrt, exp: Math.exp, log: Math.log, ln: Math.log };
  const CONSTANTS = { __proto__: null, e: Math.E, pi: Math.PI, π: Math.PI };
  const tidy = text.toLowerCase().replace(/\b(np|math)\./g, "");
  const SIGNS = { "−": "-", "×": "*", "÷": "/", "**": "^" };
  const tokens = (tidy.match(/(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[a-z]+|\*\*|\S/g) ?? []).map(
    (token) => (Object.hasOwn(SIGNS, token) ? SIGNS[token] : token),
  );

  const take = (...any) => any.includes(tokens[0]) && tokens.shift();
  function need(token) {
    if (!take(token)) throw new SyntaxError();
  }
  function sum() {
    let value = product();
    for (let sign; (sign = take("+", "-")); ) value += sign === "+" ? product() : -product();
    return value;
  }
  function product() {
    let value = signed();
    for (let sign; (sign = take("*", "/")); ) value = sign === "*" ? value * signed() : value / signed();
    return value;
  }
  function signed() {
    const sign = take("+", "-");
    if (sign) return sign === "+" ? signed() : -signed();
    const base = atom();
    return take("^") ? base ** signed() : base;
  }
  function atom() {
    if (tokens[0] in CONSTANTS) return CONSTANTS[tokens.shift()];
    if (/\d/.test(tokens[0])) return Number(tokens.shift());
    const apply = tokens[0] in FUNCTIONS ? FUNCTIONS[tokens.shift()] : (x) => x;
    need("(");
    const value = apply(sum());
    need(")");
    return value;
  }

  // Round brackets hold a list if a comma comes before they close.
  const upToComma = tokens.slice(0, Math.max(tokens.indexOf(","), 0));
  const count = (bracket) => upToComma.filter((token) => token === bracket).length;
  const opened = take("[") || (count("(") > count(")") && take("("));
  const numbers = [sum()];
  while (take(",")) numbers.push(sum());
  if (opened) need(opened === "[" ? "]" : ")");
  if (tokens.length) throw new SyntaxError();
  return numbers;
}
