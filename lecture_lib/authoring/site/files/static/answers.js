// The reader's guesses and answers: what they open, how they outlast a reload, and their count.
const isChinese = document.documentElement.lang.startsWith("zh");
const tr = (english, chinese) => (isChinese ? chinese : english);

// Both editions keep a page's answers under the English page's path.
const keyOf = (url, id) => `${new URL(url, location).pathname.replace(/\/zh(\/\w+\/[^/]+)$/, "$1").replace(/(\.html)?$/, ".html")}#${id}`;
const stored = (key) => {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null; // the browser allows no storage
  }
};
const store = (key, value) => {
  try {
    localStorage.setItem(key, JSON.stringify(value));
  } catch {
    // The page still works, until it is closed.
  }
};

const bringFormToLife = (form) => {
  const key = keyOf(location, form.id);
  const fields = [...form.querySelectorAll("input, textarea")];
  const state = (field) => (["radio", "checkbox"].includes(field.type) ? "checked" : "value");
  const results = document.querySelectorAll(`.tag_for-${form.id.replaceAll("_", "-")}`);
  const open = () => {
    results.forEach((result) => result.classList.add("opened"));
    form.dispatchEvent(new Event("opened"));
    store(`${key}:opened`, true);
  };
  const send = () => {
    if (form.matches(".question")) clearVerdict(form);
    const status = form.matches(".question") ? showVerdict(form) : "passed";
    store(key, fields.map((field) => field[state(field)]));
    store(`${key}:status`, status);
    if (status === "passed") open();
  };
  const restore = () => {
    const values = stored(key) ?? stored(`${location.pathname}#${form.id}`);
    if (values?.length !== fields.length) return; // none, or the question has changed
    values.forEach((value, n) => (fields[n][state(fields[n])] = value));
    if (stored(`${key}:status`) && form.checkValidity()) send();
  };

  form.addEventListener("input", () => {
    store(key, fields.map((field) => field[state(field)]));
    if (!form.matches(".question")) return;
    clearVerdict(form);
    store(`${key}:status`, null);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send();
    form.querySelector(".verdict")?.scrollIntoView({ block: "nearest" });
  });
  for (const cell of [...results].filter((result) => result.matches(".cell:not(.tag_claims)"))) {
    const note = Object.assign(document.createElement("p"), { className: "waiting" });
    const link = Object.assign(document.createElement("a"), { href: `#${form.id}` });
    const button = Object.assign(document.createElement("button"), { type: "button" });
    link.textContent = form.matches(".guess")
      ? tr("The result opens after your guess.", "写下猜测之后，结果就会出现。")
      : tr("The result opens once your answer is right.", "答对之后，结果就会出现。");
    button.textContent = tr("Show it now", "现在就看");
    button.onclick = () => {
      open();
      Object.assign(cell, { tabIndex: -1 }).focus({ preventScroll: true });
    };
    note.append(link, button);
    cell.append(note);
  }
  restore();
  if (stored(`${key}:opened`)) open();
};

// On the front page, beside each link of the course map and of the model.
const showProgress = () => {
  const forms = JSON.parse(document.getElementById("forms")?.dataset.forms ?? "{}");
  document.querySelectorAll(".progress-mark").forEach((mark) => mark.remove());
  for (const link of document.querySelectorAll("article td a, .model-map li a")) {
    const url = link.getAttribute("href");
    const ids = forms[url] ?? [];
    const done = ids.filter((id) => stored(`${keyOf(url, id)}:status`) === "passed").length;
    if (!ids.length || (!done && !link.closest("td"))) continue;
    const mark = Object.assign(document.createElement("span"), { className: "progress-mark" });
    const count = `${done}/${ids.length}`;
    const words = url.startsWith("exercises")
      ? tr(`${count} right`, `答对 ${count}`)
      : tr(`${count} predictions`, `已猜 ${count}`);
    mark.textContent = (done === ids.length ? "✓ " : "") + words;
    mark.style.setProperty("--done", `${(100 * done) / ids.length}%`);
    link.after(mark);
  }
};

addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("form.guess, form.question, form.essay").forEach(bringFormToLife);
  showProgress();
});
addEventListener("pageshow", showProgress); // after the Back button
addEventListener("storage", showProgress); // after an answer in another tab
