// A lesson's slides: long code goes before its output, folds are open, and each slide fits.
const [WIDTH, HEIGHT] = [1600, 900];
const MOST_LINES = 6; // of code that shares a slide with its output
const SMALLEST = 0.55; // a slide shrinks this far, and then scrolls

for (const slide of document.querySelectorAll(".slide")) {
  slide.querySelectorAll(":scope > div > details").forEach((fold) => (fold.open = true));
  const output = slide.querySelector(".cell_output");
  const isLive = output?.querySelector(".live-figure");
  if (output && slide.querySelectorAll(".cell_input .line").length > (isLive ? 1 : MOST_LINES)) {
    const next = slide.cloneNode();
    next.appendChild(document.createElement("div")).append(output);
    slide.after(next);
  }
}

const fit = () => {
  const content = Reveal.getCurrentSlide().firstElementChild;
  for (let zoom = 1; zoom >= SMALLEST; zoom -= 0.05) {
    content.style.zoom = zoom;
    const slide = content.parentNode;
    if (slide.scrollHeight <= slide.clientHeight && slide.scrollWidth <= slide.clientWidth) break;
  }
};

addEventListener("load", async () => {
  await MathJax.startup.promise;
  for (const picture of document.querySelectorAll(".cell_output img")) {
    picture.style.width = `${1.8 * (picture.getAttribute("width") ?? picture.naturalWidth)}px`;
  }
  // A control keeps the arrow keys while it has the focus, so a click or a tap gives it back.
  addEventListener("click", (event) => event.detail && setTimeout(() => document.activeElement.blur()));
  for (const event of ["input", "click"]) addEventListener(event, () => requestAnimationFrame(fit));
  Reveal.on("slidechanged", fit);
  await Reveal.initialize({
    width: WIDTH, height: HEIGHT, center: false, hash: true, slideNumber: "c/t", transition: "none",
    navigationMode: "linear", scrollActivationWidth: null,
  });
  fit();
});
