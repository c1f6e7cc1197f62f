// Stores the state of the analysis board, so that it survives the menu, a reload and closing the browser.
//
// The board's three screens share one place in the tab's history, so Back never finds an older state.

import { show, stayAt } from "./screens.js";

export const BOARD = { screen: "board" };

const KEY = "dominoes-table/board";
const VERSION = 1;
const SCREENS = ["entry", "analysis", "tally"];
const STORES = ["sessionStorage", "localStorage"]; // this tab's own round is preferred to another tab's

let latest = null; // the last place, kept in memory in case storage is blocked

function read(store) {
  try {
    return JSON.parse(window[store].getItem(KEY));
  } catch {
    return null;
  }
}

const readable = (kept) => kept?.version === VERSION && SCREENS.includes(kept.place?.screen);

/** Store the board's `place`. Data of a newer version is left alone. */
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

/** Return the settings that carry over from an entered round to a new match of the same game. */
export const sameGame = ({ preset, target, first_opening }) => ({ preset, target, first_opening });
