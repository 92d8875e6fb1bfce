// Reads numbers, arithmetic and lists of them, much as Python would. Nothing typed is run.
const FUNCTIONS = { log: Math.log, ln: Math.log, log2: Math.log2, exp: Math.exp, sqrt: Math.sqrt };
const CONSTANTS = { true: 1, false: 0, e: Math.E, pi: Math.PI };

const readNumbers = (text) => {
  const tokens = text.match(/(?:\d[\d_]*\.?\d*|\.\d+)(?:e[-+]?\d+)?|\*\*|\/\/|log2(?=\()|[a-z]+|\S/g) ?? [];
  const take = (...wanted) => (wanted.includes(tokens[0]) ? tokens.shift() : null);
  const number = (value) => (typeof value === "number" ? value : NaN);

  const items = (end) => {
    const rows = [[]];
    let hasComma = false;
    while (tokens[0] !== end) {
      rows.at(-1).push(sum());
      if (take(";")) rows.push([]);
      else if (take(",")) hasComma = true;
      else if (tokens[0] !== end) throw new SyntaxError();
    }
    tokens.shift();
    // A semicolon ends a row, and rows of one item each are just a list.
    const filled = rows.filter((row) => row.length);
    const found = filled.length > 1 && hasComma ? filled : filled.flat();
    return end !== "]" && found.length === 1 && !hasComma ? found[0] : found;
  };
  const atom = () => {
    const token = tokens.shift();
    if (token === "[" || token === "(") return items(token === "[" ? "]" : ")");
    if (Object.hasOwn(FUNCTIONS, token)) return FUNCTIONS[token](number(tokens[0] === "(" ? atom() : power()));
    if (Object.hasOwn(CONSTANTS, token)) return CONSTANTS[token];
    if (!/\d/.test(token ?? "")) throw new SyntaxError();
    return Number(token.replaceAll("_", ""));
  };
  const power = () => {
    if (take("-")) return -number(power());
    if (take("+")) return number(power());
    const base = atom();
    return take("**", "^") ? number(base) ** number(power()) : base;
  };
  const chain = (operand, operations) => () => {
    let value = operand();
    for (let sign; (sign = take(...Object.keys(operations))); ) {
      value = operations[sign](number(value), number(operand()));
    }
    return value;
  };
  const times = (a, b) => a * b;
  const product = chain(power, { "*": times, "×": times, "/": (a, b) => a / b, "//": (a, b) => Math.floor(a / b) });
  const sum = chain(product, { "+": (a, b) => a + b, "-": (a, b) => a - b });
  if (!tokens.length) throw new SyntaxError();
  const value = items(undefined);
  shapeOf(value);
  return value;
};

// Throws unless the rows are equally long and hold nothing but numbers.
const shapeOf = (value) => {
  if (!Array.isArray(value)) {
    if (!Number.isFinite(value)) throw new SyntaxError();
    return [];
  }
  const rows = value.map(shapeOf);
  if (new Set(rows.map(String)).size > 1) throw new SyntaxError();
  return [value.length, ...(rows[0] ?? [])];
};

const entries = (value) => [value].flat(Infinity);
const squeezed = (value) =>
  !Array.isArray(value) ? value : value.length === 1 ? squeezed(value[0]) : value.map(squeezed);
