// Lists moves with a percentage each: hints, the analyst's advice and an agent's probabilities.

import { $, h } from "./dom.js";
import { shownTile } from "./tile.js";
import { margin, markOf } from "./words.js";

/** Format a percentage so that it reads 0% or 100% only if it is exactly that. */
function percentage(percent) {
  if (percent <= 0 || percent >= 100) return `${Math.round(percent)}%`;
  return percent < 0.05 ? "<0.1%" : percent >= 99.95 ? ">99.9%" : `${percent.toFixed(1)}%`;
}

function chip(option, marked, mark) {
  const percent = 100 * option.value;
  const element = h(
    "li",
    { class: marked && "marked", "data-action": option.action },
    option.tile && shownTile(option.tile, false),
    option.words && h("span", {}, option.words),
    h("b", {}, percentage(percent)),
    option.stderr > 0 && h("small", {}, margin(option.stderr)),
    marked && h("span", { class: "unseen" }, mark),
  );
  element.style.setProperty("--share", `${percent}%`);
  return element;
}

/** List `options` with their `words`, and highlight the one whose action is `marked`. `mark` tells screen readers why. */
export function showAdvice(title, options, marked, mark) {
  const chips = options.map((option) => chip(option, Boolean(mark) && option.action === marked, mark));
  $("advice").replaceChildren(h("h2", {}, title), h("ol", {}, chips));
  const chosen = $("advice").querySelector(".marked"); // on a phone the list scrolls sideways
  if (chosen) chosen.parentElement.scrollLeft = chosen.offsetLeft - chosen.offsetWidth;
}

/** List the moves of `frame` in the same way. A play is named by the mark of its end, unless it opens. */
export function showMoves(title, { line }, moves, ...marking) {
  const wordsFor = ({ kind, end }) => (kind === "play" ? line.length > 0 && `on ${markOf(end)}` : kind);
  showAdvice(title, moves.map((move) => ({ ...move, words: wordsFor(move) })), ...marking);
}

export const clearAdvice = () => $("advice").replaceChildren();
