// Runs the person's own match. It sends their moves, and asks for the bots' moves at a watchable pace.

import { clearAdvice, showAdvice, showMoves } from "./advice.js";
import { download, get, matchPath, post } from "./api.js";
import { bindChoosing } from "./choosing.js";
import { deal } from "./dealing.js";
import { $ } from "./dom.js";
import { bindKeys, onButton, usingKeys } from "./keys.js";
import { complain, dismiss, notify } from "./notice.js";
import { pause } from "./pace.js";
import { countRound, forgetMatch, keepMatch } from "./saved.js";
import { bindActions, clearScene, drawScene, showActions } from "./scene.js";
import { giveUp, go } from "./screens.js";
import { tileName } from "./tile.js";
import { thinking } from "./words.js";

function stateOf({ over, result, legal }) {
  if (result) return over ? "match-over" : "round-over";
  return legal.length ? "your-turn" : "waiting";
}

/** Show the match `id`. `extras.frame` is its newest frame, if the caller has that already. */
export function playMatch({ id }, signal, extras) {
  const path = matchPath(id);
  const chooser = bindChoosing(play, signal);
  let frame, timer;
  let busy = false;
  let hinting = false;
  let warned = false; // whether the person was told that the match is not on disk

  const legal = (kind) => frame?.legal.find((move) => move.kind === kind);
  const reload = () => get(path, { signal }).then(show, recover);

  function show(next) {
    if (signal.aborted) return;
    if (!frame && !next.over) keepMatch(id); // it may have begun in another browser
    frame = next;
    const state = stateOf(frame);
    const elsewhere = document.activeElement.closest("#bar");
    drawScene(frame, () => drawButtons(state));
    chooser.offer(frame);
    if (frame.result) countRound(frame);
    if (frame.over) forgetMatch(id);
    if (frame.unsaved && !warned) notify(frame.unsaved);
    warned = Boolean(frame.unsaved);
    // Move the focus only for people who use keys, since for the others it would choose a tile unasked.
    // At the end of a match the focus goes to the result, so that an extra Enter deals no new match.
    if (usingKeys() && !elsewhere) {
      (frame.over ? $("result") : $("dock").querySelector(".playable, .primary:not([hidden])"))?.focus();
    }
    clearTimeout(timer);
    if (state === "waiting") timer = setTimeout(advance, pause(frame));
  }

  function drawButtons(state) {
    $("table").dataset.state = state;
    for (const kind of ["draw", "pass"]) {
      $(kind).disabled = !legal(kind);
      $(kind).classList.toggle("primary", Boolean(legal(kind)));
    }
    $("hint").disabled = state !== "your-turn";
    const visible = { "round-over": ["next"], "match-over": [!frame.absence && "again", "review", "replay", "download"] };
    showActions(visible[state] ?? ["draw", "pass", "hint"]);
  }

  function recover(error) {
    if (signal.aborted) return;
    if (error.status === 404) {
      forgetMatch(id);
      return giveUp(error);
    }
    if (error.status === 400) error.message += " Put that right and try again, or leave by “Menu”. The match is kept.";
    if (error.status !== 409) return complain(error, reload);
    // It is no error if the bot has already moved, because of a request before a reload or from another tab.
    if (stateOf(frame) !== "waiting") complain(error);
    reload();
  }

  async function send(verb, extra, doing) {
    if (busy) return;
    busy = true;
    const reply = post(`${path}/${verb}`, { position: frame.position, ...extra }, { signal, doing });
    await reply.finally(() => (busy = false)).then(show, recover);
  }

  function play(move) {
    if (!move) return undefined;
    dismiss();
    return send("play", { action: move.action });
  }

  const advance = () => send("advance", {}, thinking(frame));

  async function hint() {
    if (!frame?.legal.length || hinting || busy) return;
    const [asked, suggest] = [frame, chooser.suggester()];
    hinting = true;
    showAdvice("Weighing your moves…", []);
    try {
      const { options } = await post(`${path}/hint`, { position: asked.position }, { signal });
      if (frame !== asked) return;
      const [best] = options;
      showMoves("Your chance of winning the match", frame, options, best.action, "suggested");
      if (best.tile) suggest(tileName(best.tile));
    } catch (error) {
      if (signal.aborted || frame !== asked) return;
      clearAdvice();
      recover(error);
    } finally {
      hinting = false;
    }
  }

  const clicks = {
    draw: () => play(legal("draw")),
    pass: () => play(legal("pass")),
    hint,
    next: advance,
    again: () => deal({ ...frame.setup, daily: null }),
    review: () => go({ screen: "review", id }),
    replay: () => go({ screen: "replay", id }, { position: 0 }),
    download: () => download(id).catch(complain),
  };
  bindActions(clicks, signal);
  const enter = (event) => !onButton(event) && !$("next").hidden && advance();
  bindKeys({ d: clicks.draw, p: clicks.pass, h: hint, enter }, signal);
  signal.addEventListener("abort", () => clearTimeout(timer));
  clearScene();
  if (extras.frame) show(extras.frame);
  else reload();
}
