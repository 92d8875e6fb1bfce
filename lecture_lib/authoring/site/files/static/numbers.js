// Reads an answer as Python would: numbers, arithmetic, and lists of them. Nothing typed is run.
const readNumbers = (typed) => {
  const functions = { log: Math.log, ln: Math.log, exp: Math.exp, sqrt: Math.sqrt };
  const constants = { True: 1, False: 0, e: Math.E, pi: Math.PI };
  const lookalikes = { "−": "-", "×": "*", "÷": "/", "【": "[", "】": "]", "、": ",", "。": "." };
  let text = typed.normalize("NFKC").replace(/[−×÷【】、。]/g, (c) => lookalikes[c]);
  text = text.replace(/^\s*\w+\s*=|\b(math|np|torch)\.(tensor|array)?/g, "").trim();
  if (/^-?\d{1,3}([, ]\d{3})+(\.\d+)?$/.test(text)) text = text.replace(/[, ]/g, "");
  const tokens = text.match(/(?:\d[\d_]*\.?\d*|\.\d+)(?:e[-+]?\d+)?|\*\*|\/\/|[a-z]+|\S/gi) ?? [];
  const take = (...wanted) => (wanted.includes(tokens[0]) ? tokens.shift() : null);
  const number = (value) => (typeof value === "number" ? value : NaN);

  const items = (end) => {
    const found = [];
    let hasComma = false;
    while (tokens[0] !== end) {
      found.push(sum());
      if (take(",")) hasComma = true;
      else if (tokens[0] !== end) throw new SyntaxError();
    }
    tokens.shift();
    return end !== "]" && found.length === 1 && !hasComma ? found[0] : found;
  };
  const atom = () => {
    const token = tokens.shift();
    if (token === "[" || token === "(") return items(token === "[" ? "]" : ")");
    if (Object.hasOwn(functions, token)) return functions[token](number(atom()));
    if (Object.hasOwn(constants, token)) return constants[token];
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
  const product = chain(power, { "*": (a, b) => a * b, "/": (a, b) => a / b, "//": (a, b) => Math.floor(a / b) });
  const sum = chain(product, { "+": (a, b) => a + b, "-": (a, b) => a - b });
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
