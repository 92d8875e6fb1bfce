// Guesses that open results, answers that outlast a reload, and formulas that fit their column.
const openResults = (form) =>
  document.querySelectorAll(`.tag_for-${form.id.replaceAll("_", "-")}`).forEach((result) => {
    result.classList.add("opened");
  });

const remember = (form) => {
  const key = `${location.pathname}#${form.id}`;
  const fields = [...form.querySelectorAll("input, textarea")];
  const state = (field) => (["radio", "checkbox"].includes(field.type) ? "checked" : "value");
  try {
    JSON.parse(localStorage.getItem(key))?.forEach((value, n) => (fields[n][state(fields[n])] = value));
    form.addEventListener("input", () => {
      localStorage.setItem(key, JSON.stringify(fields.map((field) => field[state(field)])));
    });
  } catch {
    // The browser allows no storage, or the question has changed.
  }
};

const fitToColumn = () => {
  for (const box of document.querySelectorAll("div.math")) {
    box.style.fontSize = "";
    const width = box.querySelector("mjx-math")?.getBoundingClientRect().width;
    if (width > box.clientWidth) box.style.fontSize = `${(97 * box.clientWidth) / width}%`;
  }
  for (const box of document.querySelectorAll(".picture")) {
    if (box.scrollWidth > box.clientWidth + 1) box.tabIndex = 0; // it scrolls, by keyboard too
    else box.removeAttribute("tabindex");
  }
};

addEventListener("DOMContentLoaded", () => {
  for (const form of document.querySelectorAll("form.guess, form.question, form.essay")) {
    remember(form);
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (form.matches(".guess") || showVerdict(form)) openResults(form);
    });
  }
});
addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  await document.fonts.ready;
  new ResizeObserver(() => requestAnimationFrame(fitToColumn)).observe(document.querySelector("article"));
});
