// `check`, for the exercises that need no Python. The rules and every sentence come from their
// declarations, through questions.py, and a test holds the verdicts equal to check's.
const entries = (value) => [value].flat(Infinity);
const squeezed = (value) =>
  !Array.isArray(value) ? value : value.length === 1 ? squeezed(value[0]) : value.map(squeezed);
const asTuple = (shape) => `(${shape.join(", ")}${shape.length === 1 ? "," : ""})`;
const written = (value) =>
  Array.isArray(value) ? `[${value.map(written).join(", ")}]` : +value.toFixed(Math.abs(value) > 5e-4 ? 4 : 6);

// Returns the reply, and the words for its blanks.
const judge = (rules, answer) => {
  if (rules.kind === "choice") return [rules.replies[answer]];
  let got;
  try {
    got = rules.kind === "mask" ? answer : readNumbers(answer);
  } catch {
    return [rules.unreadable];
  }
  const fits = (value) => String(shapeOf(value)) === String(shapeOf(rules.right));
  if (fits(squeezed(got))) got = squeezed(got); // spare brackets
  if (!fits(got)) {
    return Array.isArray(got) ? [rules.wrong_shape, asTuple(shapeOf(got))] : [rules.single_number];
  }
  const differs = (values) =>
    entries(got).findIndex((value, n) => !(Math.abs(value - entries(values)[n]) <= rules.tolerance));
  if (differs(rules.right) < 0) return [rules.passed];
  const named = rules.mistakes.filter(({ values }) => values.some((value) => differs(value) < 0));
  const evidence = rules.kind === "mask" ? rules.cells[differs(rules.right)] : written(got);
  return [named.length === 1 ? named[0] : rules.unnamed, evidence];
};

// Returns whether there was an answer to judge.
const showVerdict = (form) => {
  const rules = JSON.parse(form.dataset.rules);
  const ticks = (row) => [...row.querySelectorAll("input")].map((box) => +box.checked);
  const grid = [...form.querySelectorAll(":scope > table tr")].slice(1).map(ticks);
  const [reply, words] = judge(rules, rules.kind === "mask" ? grid : form.elements.answer.value);
  const box = form.querySelector(".verdict");
  const nOpen = box.querySelectorAll("details[open]").length;
  box.innerHTML = reply.html.replace("{}", words);
  if (reply.status !== "passed") box.firstChild.insertAdjacentHTML("beforeend", rules.hints);
  box.querySelectorAll("details").forEach((hint, n) => (hint.open = n < nOpen));
  Object.assign(box.dataset, { status: reply.status, mistake: reply.mistake ?? "" });
  return reply !== rules.unreadable;
};
