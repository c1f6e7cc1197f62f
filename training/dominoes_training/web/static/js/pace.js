// Sets how quickly the bots move, and whether tiles are animated.

import { $ } from "./dom.js";
import { save, saved } from "./saved.js";

const PAUSE_MS = { slow: 1800, normal: 950, fast: 400, instant: 0 };
const select = $("pace");

/** Return how many milliseconds to show `frame`. Draws are shown more briefly than plays. */
export function pause(frame) {
  const weight = frame.result ? 4 : frame.moves.at(-1)?.kind === "draw" ? 0.5 : 1;
  return PAUSE_MS[select.value] * weight;
}

export const animated = () => !document.body.classList.contains("still");

const reduced = matchMedia("(prefers-reduced-motion: reduce)");
const refresh = () =>
  document.body.classList.toggle("still", reduced.matches || select.value === "instant");

const { pace } = saved().settings;
select.value = Object.hasOwn(PAUSE_MS, pace) ? pace : "normal";
select.onchange = () => {
  save((data) => (data.settings.pace = select.value));
  refresh();
};
reduced.onchange = refresh;
refresh();
