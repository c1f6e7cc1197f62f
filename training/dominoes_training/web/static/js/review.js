// Shows the review of a finished match: its graph, and each seat's mean loss and worst moves.

import { matchPath, post } from "./api.js";
import { $, h } from "./dom.js";
import { drawGraph } from "./graph.js";
import { bindKeys } from "./keys.js";
import { complain } from "./notice.js";
import { giveUp, go } from "./screens.js";
import { shownTile } from "./tile.js";
import { BORROWED, hundredths, lossOf, moveName, plural } from "./words.js";

/** Build the item for one of a seat's worst moves. It hides the best move, so that the person can try for it. */
function worstMove(move, open) {
  const where = `Round ${move.round + 1}, move ${move.move + 1}`;
  const cost = `${move.label}, −${lossOf(move)}`;
  const words = h("span", {}, h("b", { class: move.label }, cost), h("small", {}, where));
  const name = `${where}: ${moveName(move.played)}, ${cost}`;
  const show = h("button", { class: "show", "aria-label": name }, shownTile(move.played.tile, false), words);
  const retry = h("button", { class: "retry", "aria-label": `Try again: ${where}` }, "Try again");
  show.onclick = () => open(true);
  retry.onclick = () => open(false);
  return h("li", {}, show, retry);
}

function seatCard({ label, detail, won, choices, mean_loss, worst }, seat, moves, open) {
  const mean = `Gave up ${hundredths(mean_loss, 2)} percentage points of winning chance on average, over ${plural(choices, "choice")}.`;
  const rows = worst.map((number) => worstMove(moves[number], (answered) => open(number, answered)));
  return h(
    "section",
    { class: "card", "data-seat": seat },
    h("h2", {}, h("i", { class: "swatch" }), h("b", {}, label), ` ${detail} `, won && h("em", {}, "won")),
    h("p", {}, choices ? mean : "Had no real choice."),
    rows.length ? h("ol", {}, rows) : choices > 0 && h("p", { class: "small" }, "No move was clearly worse than the best."),
  );
}

/** Return a summary such as "Match 3 of 10. Final score: You 104, Nova 37." */
function summary({ number, matches }, { seats }) {
  const sides = [...new Set(seats.map(({ side }) => side))].map((side) => seats.filter((seat) => seat.side === side));
  const scores = sides.map((side) => `${side.map(({ label }) => label).join(" and ")}\u00a0${side[0].score}`);
  const which = matches ? `Match ${number.toLocaleString("en")} of ${matches.toLocaleString("en")}. ` : "";
  return `${which}${seats[0].won === null ? "Score where the record stops" : "Final score"}: ${scores.join(", ")}.`;
}

/** Show the review of match `place.id`. The server works only while it is asked, so leaving cancels the review. */
export function reviewMatch(place, signal) {
  const open = (choice, answered) => go({ screen: "retry", id: place.id, choice, answered });
  const cancel = () => !$("working").hidden && history.back();

  function showProgress({ done, total, budget }) {
    Object.assign($("working-bar"), { max: total, value: done });
    $("working-text").textContent = `Judged ${done} of ${total} choices, by ${budget.toLocaleString("en")} playouts each.`;
  }

  function show(review) {
    const cut = review.seats[0].won === null ? " The record stops before anyone has won." : "";
    $("working").hidden = true;
    $("chances").hidden = false;
    $("summary").textContent = summary(place, review);
    $("review-borrowed").textContent = review.borrowed ? BORROWED : "";
    $("graph-note").textContent = `Rounds run along the bottom. A ring marks a clear loss: click it to see the move.${cut}`;
    $("losses").replaceChildren(...review.seats.map((each, seat) => seatCard(each, seat, review.moves, open)));
    const draw = () => drawGraph($("graph"), review, (choice) => open(choice, true));
    addEventListener("resize", draw, { signal });
    draw();
  }

  async function work() {
    try {
      for (;;) {
        const reply = await post(`${matchPath(place.id)}/review`, {}, { signal, doing: "" });
        if (reply.review) return show(reply.review);
        showProgress(reply);
      }
    } catch (error) {
      return error.status === 404 || error.status === 409 ? giveUp(error) : complain(error, work);
    }
  }

  $("working").hidden = false;
  $("chances").hidden = true;
  $("losses").replaceChildren();
  $("working-text").textContent = "Starting the review…";
  $("working-bar").removeAttribute("value");
  $("cancel").onclick = cancel;
  $("report-replay").onclick = () => go({ ...place, screen: "replay" }, { position: 0 });
  bindKeys({ escape: cancel }, signal);
  work();
}
