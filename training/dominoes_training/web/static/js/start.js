// Shows the start screen's unfinished matches and the person's totals. Its form is in setup.js.

import { get, matchPath, remove } from "./api.js";
import { $, h } from "./dom.js";
import { complain } from "./notice.js";
import { countRound, forgetMatch, saved, saving, unfinishedMatches } from "./saved.js";
import { go } from "./screens.js";
import { shownTile } from "./tile.js";
import { plural, scoreList } from "./words.js";

const TOTALS = {
  matchesPlayed: "Matches played",
  matchesWon: "Matches won",
  roundsWon: "Rounds won",
  bestRound: "Best round",
};
const FAN = [[1, 4], [2, 5], [6, 6], [3, 5], [1, 2]];
const REFRESH_MS = 2000; // the list can change at any time, through a bot, another table or a restart

const when = (seconds) => new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** Describe the game, the scores and the time as lines of text. */
function describe({ title, setup, target, round, seats, result, over, played, absence }) {
  const scores = seats.map(({ label, detail, score }) => [`${label}${detail && ` (${detail})`}`, score]);
  return [
    `${setup?.daily ? `Daily Match of ${setup.daily}: ` : ""}${title} for ${seats.length}, to ${target} points`,
    `${over ? result.headline : `Round ${round}`}. ${scoreList(scores)}`,
    `Last played ${when(played)}`,
    ...(absence && !over ? [absence] : []),
  ];
}

function button(label, act, primary = false) {
  return Object.assign(h("button", { class: primary && "primary" }, label), { onclick: act });
}

function row([heading, ...lines], hand, buttons) {
  const tiles = hand.length > 0 && h("div", { class: "held" }, hand.map((tile) => shownTile(tile)));
  const about = h("div", { class: "about" }, h("b", {}, heading), lines.map((line) => h("p", { class: "small" }, line)), tiles);
  return h("li", {}, about, h("div", { class: "buttons" }, buttons));
}

/** Build the row for one of the server's matches. `changed` is called after it is discarded or dismissed. */
function matchRow(match, changed) {
  const { id, error, over } = match;
  const lines = error ? ["A match that cannot be opened", error] : describe(match);
  const open = () => go({ screen: "play", id });
  const forget = () => {
    forgetMatch(id);
    changed();
  };
  const discard = button("Discard", () => confirm(`Discard this match?\n${lines.join("\n")}`) && remove(matchPath(id)).then(forget, complain));
  if (error) return row(lines, [], [discard]);
  if (over) return row(lines, [], [button("Result", open, true), button("Dismiss", forget)]);
  return row(lines, match.seats[0].hand, [button("Resume", open, true), discard]);
}

/** Build the row for the matches that this browser left unfinished and the server does not have. */
function missingRow(ids, folder, changed) {
  const forget = () => {
    ids.forEach(forgetMatch);
    changed();
  };
  const why = `This table keeps its matches in ${folder}. If yours are in another folder, restart the table with “--data” and that folder.`;
  return row([`${plural(ids.length, "unfinished match", "unfinished matches")} not found`, why], [], [button("Forget", forget)]);
}

function drawTotals() {
  const { totals } = saved();
  $("record-title").textContent = saving() ? "Your record" : "Your record (not saved)";
  const cells = Object.entries(TOTALS).map(([key, name]) => h("div", {}, h("dt", {}, name), h("dd", { id: key }, totals[key])));
  $("totals").replaceChildren(...cells);
}

/** Show the start screen. A match that ended elsewhere stays listed until its result is seen here. */
export function showStart(_, signal) {
  let drawn = null; // the data behind the rows, which are redrawn only when it changes
  let newest = 0; // counts the requests, of which only the last is shown

  async function refresh() {
    const [request, before] = [++newest, unfinishedMatches()];
    const { matches, folder } = await get("matches", { signal, doing: "" });
    if (request !== newest) return;
    const mine = unfinishedMatches();
    const listed = matches.filter(({ id, over }) => !over || mine.includes(id));
    const missing = before.filter((id) => mine.includes(id) && !matches.some((match) => match.id === id));
    const contents = JSON.stringify([listed, missing]);
    if (contents === drawn) return;
    drawn = contents;
    listed.filter(({ over }) => over).forEach(countRound);
    const rows = listed.map((match) => matchRow(match, quietly));
    $("unfinished").replaceChildren(...rows, ...(missing.length ? [missingRow(missing, folder, quietly)] : []));
    drawTotals();
  }

  let asking = 0;
  function quietly() {
    asking += 1;
    refresh().catch(() => {}).finally(() => (asking -= 1)); // the next action reports a lost server
  }

  const timer = setInterval(() => document.hidden || asking || quietly(), REFRESH_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  addEventListener("storage", drawTotals, { signal }); // another tab has played
  document.addEventListener("visibilitychange", quietly, { signal });
  $("fan").replaceChildren(...FAN.map((tile) => shownTile(tile)));
  $("unfinished").replaceChildren();
  drawTotals();
  quietly();
}
