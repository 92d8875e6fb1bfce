// Formulas, tables and pictures fit their column, and a picture can be enlarged.
const SMALLEST = 0.72; // text shrinks this far. Beyond that it wraps, or its table is stacked

const fitToColumn = (within) => {
  const boxes = [...within.querySelectorAll("div.math, .cell_output table, table.table, .output > .highlight > pre")]
    .filter((box) => box.offsetWidth && !box.matches(".stacked, .mask"));
  const room = (box) =>
    box.matches(".text_html table:not(.dataframe)") ? box.closest(".text_html").clientWidth - 26 : box.parentNode.clientWidth;
  const width = (box) =>
    box.matches("pre") ? box.scrollWidth * (box.style.zoom || 1) : (box.querySelector(":scope > * > svg") ?? box).getBoundingClientRect().width;
  for (const box of boxes) {
    box.style.zoom = "";
    box.classList.remove("wrapped");
  }
  // Letters and borders do not shrink in exact proportion, so it may take a few steps.
  for (let step = 0, wide = boxes; step < 4; step++) {
    wide = wide.filter((box) => width(box) > room(box) + 0.9);
    const zooms = wide.map((box) => (0.98 * (box.style.zoom || 1) * room(box)) / width(box));
    wide.forEach((box, n) => {
      const wraps = box.matches("pre") && zooms[n] < SMALLEST;
      box.classList.toggle("wrapped", wraps);
      box.style.zoom = wraps ? "" : zooms[n];
    });
  }
  within.querySelectorAll("td[style*='background']").forEach(useDarkInkIfClearer);
};

// On the middle blues of a heat map, white digits have too little contrast.
const useDarkInkIfClearer = (cell) => {
  const [red, green, blue] = (cell.style.backgroundColor.match(/\d+/g) ?? []).map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4);
  if (0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179 && cell.style.color === "rgb(255, 255, 255)") cell.style.color = "#000";
};

// On a phone, a table becomes a list of its rows if its columns would be too narrow.
const stackTables = () => {
  for (const table of document.querySelectorAll("article table:is(.table, .dataframe):has(thead)")) {
    if (!table.offsetWidth) continue;
    table.style.zoom = "";
    const headings = [...table.rows[0].cells].map((cell) => (cell.textContent.trim() ? cell.innerHTML : ""));
    const cells = [...table.querySelectorAll("td")];
    table.classList.remove("stacked");
    const hasProse = cells.some((cell) => cell.offsetHeight > (table.matches(".table") ? 100 : 130));
    const isWide = table.rows.length > 2 && SMALLEST * table.offsetWidth > table.parentNode.clientWidth;
    if (innerWidth >= 600 || !(hasProse || isWide)) continue;
    table.classList.add("stacked");
    for (const cell of cells.filter((cell) => cell.cellIndex && !cell.querySelector(".heading"))) {
      cell.insertAdjacentHTML("afterbegin", `<div class="heading">${headings[cell.cellIndex]}</div>`);
    }
  }
};

const enlarge = (picture) => {
  const dialog = Object.assign(document.createElement("dialog"), { className: "enlarged", ariaLabel: tr("Enlarged figure", "放大的图") });
  const close = Object.assign(document.createElement("button"), { textContent: tr("Close", "关闭") });
  const frame = Object.assign(document.createElement("div"), { tabIndex: 0, role: "group", ariaLabel: dialog.ariaLabel });
  const { src, alt, naturalWidth, offsetWidth } = picture;
  const width = Math.max(1.4 * offsetWidth, picture.getAttribute("width") ?? naturalWidth);
  frame.append(Object.assign(new Image(width), { src, alt }));
  dialog.append(close, frame);
  dialog.onclick = () => dialog.close();
  dialog.onkeydown = (event) => event.stopPropagation(); // Sphinx would take Esc and the arrow keys
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  frame.focus();
  if (width > frame.clientWidth) {
    close.after(Object.assign(document.createElement("span"), { textContent: tr("Scroll for the rest →", "滑动查看其余部分 →") }));
  }
};

addEventListener("DOMContentLoaded", () => {
  for (const picture of document.querySelectorAll("article .cell_output img")) {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: tr("Enlarge", "放大") });
    const frame = Object.assign(document.createElement("span"), { className: "picture" });
    picture.replaceWith(frame);
    frame.append(picture, button);
    frame.onclick = () => enlarge(picture);
  }
});

addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  const article = document.querySelector("article");
  if (!article) return; // the search page
  const fit = () => {
    stackTables();
    fitToColumn(article);
    article.dataset.fitted = innerWidth;
  };
  // Again when the window changes, a fold or a result opens, or a live figure is redrawn.
  let frame;
  const soon = () => {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(fit);
  };
  addEventListener("resize", () => article.dataset.fitted !== String(innerWidth) && fit());
  for (const event of ["toggle", "submit", "opened"]) article.addEventListener(event, soon, true);
  for (const figure of article.querySelectorAll(".live-figure")) {
    new MutationObserver(() => fitToColumn(figure)).observe(figure, { childList: true, subtree: true });
  }
  fit();
});
