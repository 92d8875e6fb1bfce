// `check`, for the exercises that need no Python. The rules and every sentence come from their
// declarations, through questions.py, and a test holds the verdicts equal to check's.
const asTuple = (shape) => `(${shape.join(", ")}${shape.length === 1 ? "," : ""})`;
// As Python rounds: an exact half, which only a multiple of a power of 2 can be, goes to the even digit.
const rounded = (value, digits) =>
  Math.abs(value * 2 ** (digits + 1)) % 2 === 1 ? (2 * Math.round((value * 10 ** digits) / 2)) / 10 ** digits : +value.toFixed(digits);
const written = (value) =>
  Array.isArray(value) ? `[${value.map(written).join(", ")}]` : rounded(value, Math.abs(value) > 5e-4 ? 4 : 6);
const total = (numbers) => numbers.reduce((sum, value) => sum + value, 0);
const within = (a, b, tolerance) => a.every((value, n) => Math.abs(value - b[n]) <= tolerance);
const places = (value) =>
  Array.isArray(value) ? value.flatMap((item, n) => places(item).map((rest) => [n, ...rest])) : [[]];

// The next four functions are those of value_remarks.py. They return a remark's name, and the
// words for its blanks.
const onZerosAndOnes = (got, right) => {
  if (got.some((value) => value !== 0 && value !== 1)) return ["not_zero_or_one"];
  const extra = got.filter((value, n) => value > right[n]).length;
  const missing = got.filter((value, n) => value < right[n]).length;
  if (extra && missing) return ["misplaced_ones", extra, missing];
  return extra ? ["extra_ones", extra] : ["missing_ones", missing];
};

const onList = (got, right, tolerance, allPlaces) => {
  const sorted = (numbers) => [...numbers].sort((a, b) => a - b);
  if (within(sorted(got), sorted(right), tolerance)) return ["order"];
  const factor = total(got.map((value, n) => value * right[n])) / (total(right.map((r) => r * r)) || 1);
  const varies = Math.max(...right) - Math.min(...right) > tolerance;
  if (factor > 0 && varies && within(got.map((value) => value / factor), right, tolerance)) return ["scaled"];
  const wrong = allPlaces.filter((_, n) => Math.abs(got[n] - right[n]) > tolerance);
  return wrong.length === got.length ? ["all_entries"] : ["some_entries", wrong.map(written).join(", ")];
};

const onNumber = (got, right, tolerance) => {
  if (got > 0 && right > 0) {
    const undone = { reciprocal: 1 / got, logarithm: Math.exp(got), exponential: Math.log(got) };
    const name = Object.keys(undone).find((key) => Math.abs(undone[key] - right) <= tolerance);
    if (tolerance && name) return [name];
    const ratio = Math.max(got / right, right / got);
    if (ratio > 1.5 && ratio < 1e9 && Math.abs(ratio - Math.round(ratio)) <= (tolerance ? 0.005 : 0)) {
      return [got < right ? "factor_missing" : "factor_extra"];
    }
  }
  return [got < right ? "too_small" : "too_large"];
};

const chooseRemark = (rules, got) => {
  const { tolerance } = rules;
  const right = entries(rules.right);
  const isList = Array.isArray(rules.right);
  const whole = (numbers) => numbers.every(Number.isInteger);
  if (!tolerance && isList && right.every((r) => r === 0 || r === 1)) return onZerosAndOnes(got, right);
  if (!tolerance && whole(right) && !whole(got)) return ["not_whole"];
  if (tolerance && within(got, right, rules.close * Math.max(...right.map(Math.abs)))) return ["close"];
  if (within(got.map((value) => -value), right, tolerance)) return ["sign"];
  return isList ? onList(got, right, tolerance, places(rules.right)) : onNumber(got[0], right[0], tolerance);
};

const holds = ({ low, high, sum }, got, tolerance) => {
  const [numbers, slack] = sum ? [[total(got)], tolerance * got.length] : [got, tolerance];
  return numbers.every((value) => low - slack <= value && value <= high + slack);
};

const filled = (text, words) => words.reduce((soFar, word) => soFar.replace("{}", word), text);

// Returns the reply, and the words for its blanks.
const judge = (rules, got) => {
  if (rules.kind === "choice") return [rules.replies[got]];
  if (got === undefined) return [rules.unreadable];
  if (String(shapeOf(got)) !== String(shapeOf(rules.right))) {
    return Array.isArray(got) ? [rules.wrong_shape, asTuple(shapeOf(got))] : [rules.single_number];
  }
  const numbers = entries(got);
  const equals = ([value, tolerance]) => within(numbers, entries(value), tolerance);
  if (equals([rules.right, rules.tolerance])) return [rules.passed];
  const firstWrong = entries(rules.right).findIndex((value, n) => value !== numbers[n]);
  const evidence = rules.kind === "mask" ? rules.cells[firstWrong] : written(got);
  const named = rules.mistakes.filter(({ values }) => values.some(equals));
  if (new Set(named.map(({ mistake }) => mistake)).size === 1) return [named[0], evidence];
  const broken = rules.bounds.find((bound) => !holds(bound, numbers, rules.tolerance));
  if (broken) return [broken, evidence];
  const [name, ...words] = chooseRemark(rules, numbers);
  return [rules.unnamed, filled(rules.remarks[name], words), evidence];
};

const ASKED_UNIT = /(?:How many|多少) ?([KMGT]B\b|bytes|字节)/;

const answerIn = (form, rules) => {
  const ticks = (row) => [...row.querySelectorAll("input")].map((box) => +box.checked);
  if (rules.kind === "mask") return { values: [[...form.querySelectorAll(":scope > table tr")].slice(1).map(ticks)] };
  if (rules.kind === "choice") return { values: [form.elements.answer.value] };
  return readingsOf(form.elements.answer.value, rules, form.closest("section")?.textContent.match(ASKED_UNIT)?.[1]);
};

// A button that puts one reading into the box, and checks it.
const offer = (form, value) => {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: unmistakable(value) });
  button.onclick = () => {
    form.elements.answer.value = button.textContent;
    form.elements.answer.dispatchEvent(new Event("input", { bubbles: true }));
    form.elements.answer.focus();
    form.requestSubmit();
  };
  return button;
};

// Returns its status: "passed", "failed", or "unread" if the answer could not be judged.
const showVerdict = (form) => {
  const rules = JSON.parse(form.dataset.rules);
  const { values, unsure, unit } = answerIn(form, rules);
  const [reply, ...words] = !unsure ? judge(rules, values[0]) : unit ? [rules.unit, unit] : [rules.unsure];
  const box = form.querySelector(".verdict");
  box.innerHTML = filled(reply.html, words);
  if (unsure) box.append(...values.map((value) => offer(form, value)));
  if (reply.status === "failed") box.firstChild.insertAdjacentHTML("beforeend", rules.hints);
  box.querySelectorAll("details").forEach((hint, n) => (hint.open = n < (form.dataset.openHints ?? 0)));
  Object.assign(box.dataset, { status: reply.status, mistake: reply.mistake ?? "" });
  return reply.status;
};

// The hints that were open come back with the next verdict.
const clearVerdict = (form) => {
  const box = form.querySelector(".verdict");
  if (box.querySelector("details")) form.dataset.openHints = box.querySelectorAll("details[open]").length;
  box.replaceChildren();
  Object.assign(box.dataset, { status: "", mistake: "" });
};
