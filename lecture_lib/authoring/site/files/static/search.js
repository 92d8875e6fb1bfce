// Sphinx's search, for Chinese too, and with a whole sentence as each result's excerpt.
// sphinx_settings.py splits the pages in the same way.
var splitQuery = (query) =>
  (query.match(/[\u4e00-\u9fff]+|(?:(?![\u4e00-\u9fff])[\p{L}\p{N}_])+/gu) || []).flatMap((run) =>
    /^[\u4e00-\u9fff]{2,}$/.test(run) ? [...run.slice(1)].map((c, i) => run[i] + c) : [run]);

const sentencesIn = (element) =>
  element.textContent
    .replace(/\\[([]|\\[)\]]|\\(?:text|operatorname|mathrm|left|right)|[{}\\]/g, "")
    .split(/(?<=[.?!])\s+|(?<=[。？！])/)
    .map((sentence) => sentence.replace(/\s+/g, " ").trim());

// The sentence with most of the words. A term's definition, and prose in view, come before
// folded answers, tables and code.
const excerpt = (html, stems, anchor) => {
  const page = new DOMParser().parseFromString(html, "text/html");
  const typed = new URLSearchParams(location.search).get("q") ?? "";
  const words = [typed, ...splitQuery(typed), ...stems].map((word) => word.toLowerCase());
  const within = (anchor && page.getElementById(anchor.slice(1))) || page.querySelector("article");
  within.querySelectorAll(".run-note, .in-notebook, .headerlink, form").forEach((part) => part.remove());
  within.querySelectorAll("td, th").forEach((cell) => cell.append(cell.nextElementSibling ? " · " : ""));
  const score = (sentence, element) => {
    const found = words.filter((word) => sentence.toLowerCase().includes(word)).length;
    const isSentence = element.matches("p") && /[.?!。？！]$/.test(sentence);
    const isDefined = [...element.querySelectorAll("strong")].some((term) => term.textContent.toLowerCase() === words[0]);
    const isInView = !element.closest("details, .cell");
    return found && 8 * found + 4 * isSentence + 2 * isDefined + isInView;
  };
  const candidates = [...within.querySelectorAll("p:not(td *, th *), tr, .line, h2, h3")].flatMap((element) =>
    (element.matches("tr") ? [sentencesIn(element).join(" ")] : sentencesIn(element)).map((text) => [score(text, element), text]));
  const [, best] = candidates.reduce((a, b) => (b[0] > a[0] ? b : a), [0, ""]);
  return Object.assign(document.createElement("p"), { className: "context", textContent: best });
};

addEventListener("DOMContentLoaded", () => {
  if (typeof Search !== "undefined") Search.makeSearchSummary = excerpt;
});
