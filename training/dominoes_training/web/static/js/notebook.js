// Where the analysis board stands. It outlives the menu, a reload and the browser.
//
// The board's three screens share one place in the tab's history, so Back never finds an older state.

import { show, stayAt } from "./screens.js";

export const BOARD = { screen: "board" };

const KEY = "dominoes-table/board";
const VERSION = 1;
const SCREENS = ["entry", "analysis", "tally"];
const STORES = ["sessionStorage", "localStorage"]; // this tab's own round comes before another's

let latest = null; // which also stands in where storage is blocked

function read(store) {
  try {
    return JSON.parse(window[store].getItem(KEY));
  } catch {
    return null;
  }
}

const readable = (kept) => kept?.version === VERSION && SCREENS.includes(kept.place?.screen);

/** Note the board's `place`. Data of a newer version is left alone. */
export function keepBoard(place) {
  latest = place;
  stayAt(BOARD);
  for (const store of STORES) {
    try {
      if (!(read(store)?.version > VERSION)) window[store].setItem(KEY, JSON.stringify({ version: VERSION, place }));
    } catch {
      // Without storage, the round lasts as long as the page.
    }
  }
}

/** Go to one of the board's screens. */
export function showBoard(place, extras) {
  keepBoard(place);
  show(place, extras);
}

/** Go to where the board was left. */
export const resumeBoard = () => show(latest ?? STORES.map(read).find(readable)?.place ?? { screen: "entry" });

/** What a new match of the same game keeps of an entered round. */
export const sameGame = ({ preset, target, first_opening }) => ({ preset, target, first_opening });
