// Stepping through a match with every hand shown. A match among bots grows as it is watched.

import { showAdvice } from "./advice.js";
import { download, get, post } from "./api.js";
import { lightEnds } from "./board.js";
import { $, bindKeys } from "./dom.js";
import { dismiss, notify } from "./notice.js";
import { pause } from "./pace.js";
import { bookmark } from "./saved.js";
import { drawScene } from "./scene.js";

/** Show match `id` from `position` until `signal` aborts. `go` leads to the other screens. */
export function replayMatch({ id, position, running }, signal, go) {
  const path = `matches/${id}`;
  let wanted = position;
  let frame, timer;
  let busy = false;

  const last = () => (frame.over ? frame.latest : frame.latest + 1);

  /** Requests go one at a time; whatever is wanted when one returns is fetched next. */
  async function load() {
    if (busy) return;
    busy = true;
    clearTimeout(timer);
    try {
      let asked;
      const query = () => `${wanted}${$("adviser").value && `?agent=${$("adviser").value}`}`;
      while (asked !== query()) {
        asked = query();
        if (frame && wanted > frame.latest) {
          frame.latest = (await post(`${path}/advance`, { position: frame.latest })).latest;
        }
        const next = await get(`${path}/positions/${asked}`);
        if (signal.aborted) return;
        show(next);
      }
      run(running);
    } catch (error) {
      if (!signal.aborted) recover(error);
    } finally {
      busy = false;
    }
  }

  function recover(error) {
    if (!frame || error.status === 404) return go.gone(error);
    run(false);
    wanted = frame.position;
    notify(error.message, load);
  }

  function show(next) {
    frame = next;
    drawScene(frame, () => {
      const { opinion } = frame;
      if (!opinion) return;
      const title = opinion.error ?? `How ${opinion.label} would play`;
      showAdvice(title, opinion.options, frame.next?.action, "played");
    });
    lightEnds([]);
    bookmark(`${id}/${frame.position}`);
    $("scrub").max = frame.latest;
    $("scrub").value = wanted;
    $("back").ariaDisabled = frame.position === 0;
    $("forward").ariaDisabled = frame.position === last();
    $("download-replay").disabled = !frame.over;
  }

  function run(on) {
    clearTimeout(timer);
    running = on && frame.position < last();
    $("run").textContent = running ? "Pause" : "Play";
    $("table").dataset.state = running ? "running" : "paused";
    if (running) timer = setTimeout(() => seek(frame.position + 1, true), pause(frame));
  }

  function seek(target, keepRunning = false) {
    if (!frame) return;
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

  const on = (name, type, act) => $(name).addEventListener(type, act, { signal });
  const step = (by) => () => seek(wanted + by);
  on("back", "click", step(-1));
  on("forward", "click", step(1));
  on("run", "click", toggle);
  on("scrub", "input", () => seek($("scrub").valueAsNumber));
  on("adviser", "change", load);
  on("download-replay", "click", () => download(id).catch(recover));
  const space = (event) => !event.target.matches("button") && toggle();
  bindKeys({ arrowleft: step(-1), arrowright: step(1), " ": space }, signal);
  signal.addEventListener("abort", () => clearTimeout(timer));
  load();
}
