// Moves between screens. A place, such as { screen: "play", id }, says what a tab shows. It is kept
// in the tab's history, so a reload and the Back button find it, and no other tab can change it.
//
// To add a screen, give it a <main> in index.html and register its function with `addScreen` in
// main.js. Pass its signal to its requests, listeners and `bindKeys`. The page holds no rules of play:
// it draws the frames of frames.py and sends back action ids.

import { $ } from "./dom.js";
import { complain, dismiss } from "./notice.js";

export const START = { screen: "start" };

const screens = new Map();
let current = new AbortController();

/**
 * Add a screen, drawn in the <main> whose id is `main`. `run(place, signal, extras)` shows it until
 * `signal` aborts. `extras` come from `go`, and are empty after a reload or Back.
 */
export const addScreen = (name, main, run) => screens.set(name, { main, run });

/** Return the signal that aborts when the current screen is left. */
export const screenSignal = () => current.signal;

/** Show `place`, and leave the history as it is. */
export function show(place, extras = {}) {
  const name = screens.has(place?.screen) ? place.screen : START.screen;
  const { main, run } = screens.get(name);
  current.abort();
  current = new AbortController();
  dismiss();
  document.body.dataset.screen = name;
  for (const element of document.querySelectorAll("main")) element.hidden = element !== $(main);
  scrollTo(0, 0);
  run(place, current.signal, extras);
}

/** Show `place`. With `extras.replace`, Back skips the place that is left. */
export function go(place, extras = {}) {
  history[extras.replace ? "replaceState" : "pushState"](place, "");
  show(place, extras);
}

/** Change the current screen's place in the history, so that a reload or Back returns to it. */
export const stayAt = (place) => history.replaceState(place, "");

/** Leave a screen that cannot go on, and say why. */
export function giveUp(error) {
  go(START, { replace: true });
  complain(error);
}

/** Show this tab's place, and follow its history from now on. */
export function openScreens() {
  history.scrollRestoration = "manual"; // the browser would scroll before a screen has its contents
  addEventListener("popstate", () => show(history.state));
  show(history.state);
}
