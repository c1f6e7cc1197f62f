// Steps through a match with every hand shown. A match among bots is played as it is watched.

import { showMoves } from "./advice.js";
import { download, get, matchPath, post } from "./api.js";
import { lightEnds } from "./board.js";
import { $, h } from "./dom.js";
import { bindKeys, onButton } from "./keys.js";
import { complain, dismiss } from "./notice.js";
import { pause } from "./pace.js";
import { showNumbering } from "./records.js";
import { bookmark, bookmarked } from "./saved.js";
import { clearScene, drawScene } from "./scene.js";
import { giveUp, go } from "./screens.js";
import { thinking } from "./words.js";

const PATIENCE_MS = 500; // how long a request that is no longer wanted may hold up the next

function showOpinion(frame) {
  const { opinion, next } = frame;
  if (opinion?.win_chances) showMoves("Chance of winning the match, as Search sees it", frame, opinion.win_chances, next?.action, "played");
  else if (opinion) showMoves(opinion.error ?? opinion.title, frame, opinion.options, next?.action, "played");
}

/** Offer the `agents` in the Ask menu, and pick the one called `wanted` if it is among them. */
function offerAdvisers(agents, wanted) {
  const choices = [{ id: "", label: "Player" }, ...agents];
  $("adviser").replaceChildren(...choices.map(({ id, label }) => h("option", { value: id }, label)));
  $("adviser").value = agents.some(({ id }) => id === wanted) ? wanted : "";
}

/** Show the replay of match `place.id`. `extras` may have a `position`, an `adviser` and `running`. */
export function replayMatch({ agents }, place, signal, extras) {
  const path = matchPath(place.id);
  let { position: wanted = bookmarked(place.id), running = false } = extras;
  let frame; // the frame that is shown
  let newest; // the match's newest frame
  let attempt = null; // aborts the fetch that is under way
  let offered = false;
  let timer;

  const last = () => newest.latest + (newest.over ? 0 : 1);
  const query = () => `${wanted}${$("adviser").value && `?agent=${$("adviser").value}`}`;

  /** Have the bots play past the wanted position, so that its move is known and can be marked. */
  async function grow(signal) {
    while (!newest.over && newest.latest <= wanted) {
      const step = post(`${path}/advance`, { position: newest.latest }, { signal, doing: thinking(newest) });
      newest = await step.catch((error) => (error.status === 409 ? get(path, { signal }) : Promise.reject(error)));
    }
    wanted = Math.min(wanted, newest.latest);
  }

  async function fetchWanted(signal) {
    newest ??= await get(path, { signal });
    if (!frame && !newest.over) drawScene(newest); // the first bot may be slow
    await grow(signal);
    const asked = query();
    const next = await get(`${path}/positions/${asked}`, { signal });
    if (!offered) {
      offerAdvisers(agents.filter(({ id }) => next.advisers.includes(id)), extras.adviser);
      offered = true;
      if (asked !== query()) return null;
    }
    show(next);
    return asked;
  }

  /** Fetch the wanted position. Requests go one at a time, and skip positions that are no longer wanted. */
  async function load() {
    clearTimeout(timer);
    if (attempt) return void setTimeout((stale) => stale.abort(), PATIENCE_MS, attempt);
    let shown;
    while (shown !== query() && !signal.aborted) {
      attempt = new AbortController();
      try {
        shown = await fetchWanted(AbortSignal.any([signal, attempt.signal]));
      } catch (error) {
        if (error.name !== "AbortError") return recover(error);
      } finally {
        attempt = null;
      }
    }
    if (!signal.aborted) run(running);
  }

  function recover(error) {
    if (error.status === 404 || error.status === 409) return giveUp(error);
    run(false);
    if (frame) $("scrub").value = wanted = frame.position;
    complain(error, load);
  }

  function show(next) {
    frame = next;
    drawScene(frame, () => showOpinion(frame));
    lightEnds([]);
    bookmark(place.id, frame.position);
    $("scrub").max = frame.latest;
    $("scrub").value = wanted;
    $("back").ariaDisabled = frame.position === 0;
    $("forward").ariaDisabled = frame.position === last();
    $("download-replay").disabled = $("review-replay").disabled = !frame.over;
  }

  function run(on) {
    clearTimeout(timer);
    running = on && frame.position < last();
    $("run").textContent = running ? "Pause" : "Play";
    $("table").dataset.state = running ? "running" : "paused";
    if (running) timer = setTimeout(() => seek(frame.position + 1, true), pause(frame));
  }

  function seek(target, keepRunning = false) {
    if (!newest) return;
    if (!keepRunning) dismiss();
    running = keepRunning;
    wanted = Math.max(0, Math.min(target, last()));
    load();
  }

  function toggle() {
    if (!frame) return;
    dismiss();
    if (running) run(false);
    else seek(wanted < last() ? wanted + 1 : 0, true);
  }

  clearScene();
  lightEnds([]);
  offerAdvisers([]);
  showNumbering(place);
  $("download-replay").hidden = Boolean(place.matches);
  $("download-replay").disabled = $("review-replay").disabled = true;
  const on = (name, type, act) => $(name).addEventListener(type, act, { signal });
  const step = (by) => () => seek(wanted + by);
  on("back", "click", step(-1));
  on("forward", "click", step(1));
  on("run", "click", toggle);
  on("scrub", "input", () => seek($("scrub").valueAsNumber));
  on("adviser", "change", load);
  on("review-replay", "click", () => go({ ...place, screen: "review" }));
  on("download-replay", "click", () => download(place.id).catch(complain));
  const space = (event) => (!onButton(event) || event.target.matches("#back, #forward")) && toggle();
  bindKeys({ arrowleft: step(-1), arrowright: step(1), " ": space }, signal);
  signal.addEventListener("abort", () => clearTimeout(timer));
  load();
}
