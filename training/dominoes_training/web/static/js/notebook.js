// Stores the state of the analysis board, so that it survives the menu, a reload and closing the browser.
//
// The board's three screens share one place in the tab's history, so Back never finds an older state.
// All tabs share one board. A tab that is behind catches up, and writes nothing until it has.

import { notify } from "./notice.js";
import { show, stayAt } from "./screens.js";

export const BOARD = { screen: "board" };

const NOW = "dominoes-table/board";
const BEFORE = "dominoes-table/board-before"; // the round that was last put away
const VERSION = 1;
const SCREENS = ["entry", "analysis", "tally"];

const places = {}; // these are kept in memory too, in case storage is blocked
let seen = JSON.stringify(stored(NOW)); // what was stored when this tab last read or wrote the board

function read(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

function stored(key) {
  const kept = read(key);
  return kept?.version === VERSION && SCREENS.includes(kept.place?.screen) ? kept.place : null;
}

/** Store a place. Data of a newer version is left alone. */
function write(key, place) {
  places[key] = place;
  try {
    if (!(read(key)?.version > VERSION)) localStorage.setItem(key, JSON.stringify({ version: VERSION, place }));
  } catch {
    // Without storage, the round lasts as long as the page.
  }
  seen = JSON.stringify(stored(NOW));
}

const behind = () => stored(NOW) && JSON.stringify(stored(NOW)) !== seen;

/** Go to where the board was left, in this tab or another. */
export function resumeBoard() {
  if (behind() || !places[NOW]) for (const key of [NOW, BEFORE]) places[key] = stored(key);
  seen = JSON.stringify(stored(NOW));
  show(places[NOW] ?? { screen: "entry" });
}

function catchUp(more = "") {
  if (history.state?.screen !== BOARD.screen || !behind()) return;
  resumeBoard();
  notify(`The board was changed in another tab, and now shows those changes. ${more}`);
}

document.addEventListener("visibilitychange", () => document.hidden || catchUp());

/** Store the board's `place`, unless this tab is behind. */
export function keepBoard(place) {
  stayAt(BOARD);
  if (behind()) queueMicrotask(() => catchUp("Your last change in this tab was not made."));
  else write(NOW, place);
}

/** Go to one of the board's screens. */
export function showBoard(place, extras) {
  keepBoard(place);
  show(place, extras);
}

export const roundPutAway = () => places[BEFORE];

/** Go to `place`, and put away the round that the board holds now, so that the person can return to it. */
export function replaceRound(place) {
  if (!behind()) write(BEFORE, places[NOW]);
  showBoard(place);
}

/** Return the form for a new match with the same game as the round `entered`. */
export const newMatch = ({ preset, target, first_opening }) => ({ screen: "entry", entered: { preset, target, first_opening } });
