// Shows the review of a finished match: its graph, and each seat's mean loss and worst moves.

import { matchPath, post } from "./api.js";
import { $, h } from "./dom.js";
import { drawGraph } from "./graph.js";
import { bindKeys, usingKeys } from "./keys.js";
import { complain } from "./notice.js";
import { giveUp, go, stayAt } from "./screens.js";
import { shownTile } from "./tile.js";
import { hundredths, lossOf, moveName, plural, scoreList } from "./words.js";

/** Build the item for one of a seat's worst moves. It hides the best move, so that the person can try for it. */
function worstMove(move, open) {
  const where = `Round ${move.round + 1}, move ${move.move + 1}`;
  const cost = `${move.label}, −${lossOf(move)}`;
  const words = h("span", {}, h("b", { class: move.label }, cost), h("small", {}, where));
  const name = `${where}: ${moveName(move.played, !move.move)}, ${cost}`;
  const show = h("button", { class: "show", "aria-label": name }, shownTile(move.played.tile, false), words);
  const retry = h("button", { class: "retry", "aria-label": `Try again: ${where}` }, "Try again");
  show.onclick = () => open(true);
  retry.onclick = () => open(false);
  return h("li", {}, show, retry);
}

function seatCard({ label, detail, won, choices, mean_loss, worst }, seat, moves, open) {
  const mean = `Made ${plural(choices, "choice")}. On average, a choice cost ${hundredths(mean_loss, 2)} percentage points of the chance to win.`;
  const rows = worst.map((number) => worstMove(moves[number], (answered) => open(number, answered)));
  return h(
    "section",
    { class: "card", "data-seat": seat },
    h("h2", {}, h("i", { class: "swatch" }), h("b", {}, label), ` ${detail} `, won && h("em", {}, "won")),
    h("p", {}, choices ? mean : "Never had more than one move to choose from."),
    rows.length ? h("ol", {}, rows) : choices > 0 && h("p", { class: "small" }, "No move was clearly worse than the best."),
  );
}

/** Return a summary such as "Match 3 of 10. Final score. You: 104, Nova: 37." */
function summary({ number, matches }, { seats }) {
  const sides = [...new Set(seats.map(({ side }) => side))].map((side) => seats.filter((seat) => seat.side === side));
  const scores = sides.map((side) => [side.map(({ label }) => label).join(" and "), side[0].score]);
  const which = matches ? `Match ${number.toLocaleString("en")} of ${matches.toLocaleString("en")}. ` : "";
  return `${which}${seats[0].won === null ? "Score where the record stops" : "Final score"}. ${scoreList(scores)}.`;
}

/** Show the review of match `place.id`. The server works only while it is asked, so leaving cancels the review. */
export function reviewMatch({ scroll = 0, focus, ...place }, signal) {
  const buttons = () => [...$("losses").querySelectorAll("button")];
  const cancel = () => !$("working").hidden && history.back();

  /** Show one choice, and note where the person was in the list, for when they come back. */
  function open(choice, answered) {
    stayAt({ ...place, scroll: scrollY, focus: buttons().indexOf(document.activeElement) });
    go({ screen: "retry", id: place.id, choice, answered });
  }

  function showProgress({ done, total, budget }) {
    Object.assign($("working-bar"), { max: total, value: done });
    $("working-text").textContent = `Judged ${done} of ${total} choices, with ${budget.toLocaleString("en")} simulations for each.`;
  }

  function show(review) {
    const cut = review.seats[0].won === null ? " The record stops before anyone has won." : "";
    $("working").hidden = true;
    $("chances").hidden = false;
    $("summary").textContent = summary(place, review);
    $("graph-note").textContent = `Rounds run along the bottom. A ring marks a move that was clearly worse than the best: click it to see the move.${cut}`;
    $("losses").replaceChildren(...review.seats.map((each, seat) => seatCard(each, seat, review.moves, open)));
    const draw = () => drawGraph($("graph"), review, (choice) => open(choice, true));
    addEventListener("resize", draw, { signal });
    draw();
    scrollTo(0, scroll);
    if (usingKeys()) buttons()[focus]?.focus({ preventScroll: true });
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
