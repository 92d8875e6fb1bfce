// An answer as people type it, in English or Chinese. Some text can be read in more than one way:
// "1,503" is a list, a decimal or a thousand. The shape that the question asks for decides between
// the readings. The right numbers never do, so the reader is asked if two readings remain.
const LOOKALIKES = {
  "−": "-", "–": "-", "—": "-", "负": "-", "÷": "/", "⁄": "/", "·": "×", "∙": "×", "⋅": "×", "√": " sqrt ",
  "根号": " sqrt ", "π": " pi ", "【": "[", "】": "]", "{": "[", "}": "]", "、": ",", "。": ".", "≈": "=",
  "|": ";", "和": ",", "真": " 1 ", "假": " 0 ", "是": " 1 ", "否": " 0 ",
};
const NUMBER_WORDS = (
  "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen " +
  "sixteen seventeen eighteen nineteen twenty"
).split(" ");
const WORDS = { and: ",", yes: 1, no: 0, t: 1, f: 0, ...Object.fromEntries(NUMBER_WORDS.map((word, n) => [word, n])) };
const SCALES = { "%": "e-2", percent: "e-2", k: "e3", thousand: "e3", m: "e6", million: "e6", billion: "e9" };
const FILLERS =
  /\b(?:(?:the |my )?answer(?: is)?|it is|it's|about|around|approx(?:imately|\.)?|roughly|at most)\b|(?:我的)?答案[是为]?|约等于|大约是?|大概是?|约为?|一?共|最多|左右|[~"“”`$\\]/g;
// Words that only say what is counted. They cannot change the size of an answer.
const COUNTED =
  /(?:\/|\bper )\s*(?:tokens?|s|sec|second|pass)\b|\/\s*(?:秒|词元)|(?<![a-z])(?:nats?|tok(?:ens?)?|param(?:eter)?s?|numbers?|weights?|times)\b|每[秒个次]|奈特|词元|参数|权重|个数?|[次倍]/g;
const UNIT = /(?<=[\d)\]]\s*)(?:[a-z]+|\p{Script=Han}+)(?:\s*(?:\/|per)\s*[a-z]+)?(?![\w(])/gu;
const SAME_UNIT = { byte: "b", bytes: "b", "字节": "b", gigabyte: "gb", gigabytes: "gb" };
const CHINESE_DIGITS = "零一二三四五六七八九";

const chineseNumber = (text) => {
  for (const [unit, size] of [["亿", 1e8], ["万", 1e4], ["千", 1e3], ["百", 100], ["十", 10]]) {
    const [before, after] = text.split(unit);
    if (after === undefined) continue;
    const short = /^[^零十百千万]$/.test(after) ? size / 10 : 1; // 两千五 is 2500
    return +((before ? chineseNumber(before) : 1) * size + short * chineseNumber(after)).toPrecision(15);
  }
  const digits = text.replaceAll("两", "二").replaceAll("〇", "零").replace("点", ".");
  return Number(digits.replace(/[^\d.]/g, (digit) => CHINESE_DIGITS.indexOf(digit)));
};

// Everything that has only one meaning is spelled as `readNumbers` wants it.
const tidied = (typed) =>
  typed
    .replace(/[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+/g, "^$&")
    .replace(/(\d*)([¼-¾⅐-⅞])/g, "(0$1+$2)")
    .normalize("NFKC")
    .toLowerCase()
    .replace(FILLERS, " ")
    .replace(/\b(?:math|np|numpy|torch)\.(?:tensor|array|size)?|\b(?:tensor|array)(?=\()/g, "")
    .replace(/(^|[,;，；[])\s*[\p{L}_][\p{L}\d_ -]*[=:]/gu, "$1") // a name, as in "total = 5"
    .replace(/根号|./g, (sign) => LOOKALIKES[sign] ?? sign)
    .replace(/^.*=|^\s*:|[.!?\s]+$/g, "") // of "ln(16) / 4 = 0.693", the result
    .replace(COUNTED, " ")
    .replace(/[\d.]*[零〇一二两三四五六七八九十百千万亿][\d.点零〇一二两三四五六七八九十百千万亿]*/g, chineseNumber)
    .replace(/([\d.]+)分之([\d.]+)/g, "($2/$1)")
    .replace(/[a-z]+/g, (word) => (Object.hasOwn(WORDS, word) ? WORDS[word] : word))
    .replace(/(?<=\d)\s*(%|(?:percent|k|thousand|m|million|billion)\b)/g, (_, scale) => SCALES[scale])
    .replace(/(?<=\d)['’](?=\d{3})/g, "")
    .replace(/(?<=[\d)])\s*x\s*(?=[\d(])/g, "×")
    .replace(/\s+/g, " ")
    .trim();

// Each of these may or may not be what the reader meant.
const conventions = (right, isWhole) => {
  const grouped = (mark) => new RegExp(`(?<![\\d.]|\\d${mark})[1-9]\\d{0,2}(${mark}\\d{3})+(?![\\de]|${mark}\\d)`, "g");
  const without = (mark) => (text) => text.replace(grouped(mark), (number) => number.replace(/\D/g, ""));
  const decimalComma = (text) =>
    !Array.isArray(right) && text.startsWith("[") ? text :
    text.replace(/(?<![\d.]|\d,)\d+,\d+(?![\d.]|,\d)/g, (number) =>
      isWhole && grouped(",").test(number) ? number : number.replace(",", "."));
  const isDigits = isWhole && Array.isArray(right) && entries(right).every((value) => value < 10);
  return [
    without(","),
    without(" "),
    ...(isWhole && !isDigits ? [without("\\.")] : []),
    decimalComma,
    (text) => text.replace(/(?<=[\d)]) (?=-\S)/g, ","), // "1 -2" as a list
    (text) => text.replace(/(?<=\d) (?=ln|log|sqrt|exp|pi)/g, "*"), // "2 ln 2" as a product
    (text) => text.replace(/\d+( ?× ?\d+)+/g, (shape) => `[${shape.replaceAll("×", ",")}]`), // "4×7" as a shape
    (text) => (isDigits && /^[\d ,;[\]]+$/.test(text) ? text.replace(/\d{2,}/g, (row) => `[${[...row]}]`) : text),
  ];
};

const withCommas = (text) =>
  text
    .replace(/(?<=[\d)])(?=ln|log|sqrt|exp|pi)/g, "*")
    .replace(/(?<=[\d.)\]]|true|false) (?=[\w.([])|(?<=\])(?=\[)|(?<=,[^()]*\))(?=\()/g, ",");

// `values` are what it may mean. If `unsure`, the reader has to choose, even among one.
// `unit` is a word after a number that may have changed its size.
const readingsOf = (typed, rules, askedUnit) => {
  const same = (word) => SAME_UNIT[word] ?? word;
  let unit;
  const text = tidied(typed).replace(UNIT, (word) => {
    if (Object.hasOwn(FUNCTIONS, word) || Object.hasOwn(CONSTANTS, word)) return word;
    if (same(word) !== same(askedUnit?.toLowerCase())) unit = word;
    return "";
  });
  const isWhole = !rules.tolerance && entries(rules.right).every(Number.isInteger);
  const [thousands, ...others] = conventions(rules.right, isWhole);
  const plain = text.replace(/\s+/g, " ").trim();
  const spellings = others.reduce(
    (soFar, change) => [...new Set([...soFar, ...soFar.map(change)])],
    [thousands(plain), plain],
  );
  const read = (spelling) => {
    try {
      return [readNumbers(withCommas(spelling))];
    } catch {
      return [];
    }
  };
  const all = spellings.flatMap(read);
  const shape = shapeOf(rules.right);
  const fitting = all.map(squeezed).filter((value) => String(shapeOf(value)) === String(shape));
  const values = [...new Map(fitting.map((value) => [String(value), value])).values()];
  if (values.length) return { values, unit, unsure: Boolean(unit) || values.length > 1 };
  const [nRows, nColumns] = shape;
  const flat = all.find((value) => shape.length === 2 && String(shapeOf(value)) === String(nRows * nColumns));
  if (!flat) return { values: read(spellings[0]) };
  return { values: [rules.right.map((_, row) => flat.slice(row * nColumns, (row + 1) * nColumns))], unsure: true };
};

// As text that has only this reading.
const unmistakable = (value) =>
  Array.isArray(value)
    ? `[${value.map(unmistakable).join(", ")}]`
    : String(+value.toPrecision(12)).replace(/^-?[1-9]\d{0,2}\.\d{3}$/, "$&0");
