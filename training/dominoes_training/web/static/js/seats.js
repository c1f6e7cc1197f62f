// Draws each seat's name, score and hand. Seat 0 is the near one.

import { $, h } from "./dom.js";
import { shownTile } from "./tile.js";
import { plural } from "./words.js";

/** Build a round badge. Each of the bots' labels has its own colour. */
export function avatar(label, seat) {
  const [initial] = label.replace(/^Seat /, "");
  const attributes = { class: "avatar", "data-label": label, "data-seat": seat };
  return h("span", { ...attributes, "aria-hidden": "true" }, initial);
}

function plate(frame, number) {
  const seat = frame.seats[number];
  const partner = number > 0 && seat.side === frame.seats[0].side;
  const last = frame.result ? null : frame.moves.findLast((move) => move.seat === number);
  const progress = h("i");
  progress.style.width = `${Math.min(100, (100 * seat.score) / frame.target)}%`;
  const holding = frame.result ? plural(seat.pips, "pip") : plural(seat.size, "tile");
  return h(
    "div",
    { class: "plate" },
    avatar(seat.label, number),
    h("b", { class: "name", title: seat.label }, seat.label),
    h("b", { class: "score" }, h("span", { class: "unseen" }, "score "), seat.score),
    h(
      "span",
      { class: "detail" },
      seat.detail && h("span", { class: "level", title: seat.detail }, seat.detail),
      partner && h("em", {}, "partner"),
      h("span", { class: "holding" }, holding),
      last?.kind === "pass" && h("em", { class: "passed" }, "passed"),
      last?.points > 0 && h("b", { class: "scored" }, h("span", { class: "unseen" }, "just scored "), `+${last.points}`),
    ),
    h("span", { class: "progress" }, progress),
  );
}

function tiles({ hand, size }) {
  if (hand) return h("div", { class: "held" }, hand.map((tile) => shownTile(tile)));
  const backs = Array.from({ length: size }, () => h("i"));
  return h("div", { class: "backs", "aria-hidden": "true" }, backs);
}

export function drawSeats(frame) {
  const marked = (number) =>
    frame.result ? frame.seats[number].side === frame.result.side : number === frame.turn;
  const others = frame.seats.slice(1).map((seat, index) => {
    const classes = marked(index + 1) ? "seat marked" : "seat";
    return h("div", { class: classes, id: `seat-${index + 1}` }, plate(frame, index + 1), tiles(seat));
  });
  $("others").replaceChildren(...others);
  $("others").classList.toggle("open", Boolean(frame.seats[1].hand));
  $("others").dataset.count = others.length;
  $("near").replaceChildren(plate(frame, 0));
  $("dock").classList.toggle("marked", marked(0));
}
