// Formulas, tables and pictures fit their column, and a picture can be enlarged.
const SMALLEST = 0.6; // a table shrinks this far, and then scrolls
const SMALLEST_TEXT = 0.72; // printed text shrinks this far if that keeps its lines whole

const fitToColumn = (within) => {
  const boxes = [...within.querySelectorAll("div.math, .cell_output table, .output > .highlight > pre")]
    .filter((box) => box.offsetWidth && !box.querySelector("table"));
  const room = (box) => (box.closest(".text_html") ?? box).clientWidth - (box.matches("table") ? 18 : 0);
  const width = (box) => box.querySelector("svg")?.width.baseVal.value ?? box.scrollWidth;
  for (const box of boxes) {
    box.style.zoom = "";
    box.classList.remove("wrapped");
  }
  const scales = boxes.map((box) => room(box) / width(box));
  boxes.forEach((box, n) => {
    if (!(scales[n] < 1)) return;
    if (box.matches("pre") && scales[n] < SMALLEST_TEXT) box.classList.add("wrapped");
    else box.style.zoom = Math.max(0.97 * scales[n], box.matches(".math") ? 0 : SMALLEST);
  });
  for (const box of within.querySelectorAll(".text_html, .text_html div, .pst-scrollable-table-container")) {
    if (box.scrollWidth > box.clientWidth + 1 && getComputedStyle(box).overflowX === "auto") box.tabIndex = 0;
  }
};

// On a phone, a table of the text becomes a list of its rows if its columns would be too narrow.
const stackTables = () => {
  for (const table of document.querySelectorAll("article table.table")) {
    const headings = [...table.rows[0].cells].map((cell) => cell.innerHTML);
    const cells = [...table.querySelectorAll("td")];
    table.classList.remove("stacked");
    const hasProse = headings.length > 2 && cells.some((cell) => cell.offsetHeight > 130);
    if (innerWidth >= 600 || !(hasProse || table.offsetWidth > table.parentNode.clientWidth + 1)) continue;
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
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  frame.focus();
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
  const fit = () => {
    stackTables();
    fitToColumn(article);
    article.dataset.fitted = innerWidth;
  };
  // Again when the window changes, a fold or a result opens, or a live figure is redrawn.
  addEventListener("resize", fit);
  for (const event of ["toggle", "submit", "click"]) {
    article.addEventListener(event, () => requestAnimationFrame(() => fitToColumn(article)), true);
  }
  for (const figure of article.querySelectorAll(".live-figure")) {
    new MutationObserver(() => fitToColumn(figure)).observe(figure, { childList: true, subtree: true });
  }
  fit();
});
