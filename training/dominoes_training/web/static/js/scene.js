// Draws one frame from the server, for both playing and replaying.

import { clearAdvice } from "./advice.js";
import { drawBoard } from "./board.js";
import { $, h } from "./dom.js";
import { drawHand, heldTile } from "./hand.js";
import { drawSeats } from "./seats.js";
import { CUT, lastTurn, prompt } from "./words.js";

export function say(news, next) {
  $("status").replaceChildren(h("p", {}, news, " ", h("b", {}, next)));
}

export const sayTurn = (frame) => say(lastTurn(frame), prompt(frame));

function announce({ result: { headline, reason, sum, match }, cut }) {
  const parts = [h("h2", {}, headline), h("p", {}, reason), h("p", { class: "sum" }, sum)];
  if (cut) parts.push(h("p", {}, h("b", {}, CUT)));
  $("status").replaceChildren(h("div", { id: "result", class: match && "final", tabindex: -1 }, parts));
}

/** Show the buttons beside the hand that have these `ids`, and no others. */
export function showActions(ids) {
  for (const button of $("actions").children) button.hidden = !ids.includes(button.id);
}

/** Call `clicks[id]` when the button with that id is pressed, until `signal` aborts. */
export function bindActions(clicks, signal) {
  for (const [id, act] of Object.entries(clicks)) $(id).addEventListener("click", () => act(), { signal });
}

/** Empty the table, which still shows the last match, until a frame arrives. */
export function clearScene() {
  delete $("table").dataset.state;
  delete $("table").dataset.position;
  for (const id of ["facts", "others", "status", "advice", "near", "hand", "picker", "log"]) $(id).replaceChildren();
  showActions([]);
}

/** Return where the tile that was just played lies before the page is redrawn. */
function origin({ moves }) {
  const last = moves.at(-1);
  if (last?.kind !== "play") return null;
  return (last.seat === 0 ? heldTile(last.tile) : $(`seat-${last.seat}`))?.getBoundingClientRect();
}

/** Draw `frame`. `extras` may add to the page before the line is fitted into the room that is left. */
export function drawScene(frame, extras = () => {}) {
  const from = origin(frame);
  const fact = (name, value) => h("span", {}, h("small", {}, name), " ", h("b", {}, value), " ");
  $("facts").replaceChildren(
    fact(frame.setup?.daily ? "Daily round" : "Round", frame.round),
    fact("Target", frame.target),
    fact("Boneyard", frame.boneyard),
  );
  $("count").hidden = frame.count === null || !frame.line.length;
  $("count").replaceChildren("Count ", h("b", {}, frame.count));
  drawSeats(frame);
  drawHand(frame);
  clearAdvice();
  if (frame.result) announce(frame);
  else sayTurn(frame);
  extras();
  drawBoard(frame, from);
  $("table").dataset.position = frame.position;
}

// A table that is taller than the screen keeps its foot in view, where the hand and the buttons are.
new ResizeObserver(() => $("notice").hidden && $("table").scrollIntoView(false)).observe($("table"));
