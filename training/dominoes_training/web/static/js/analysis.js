// Runs the analysis board, where the person enters each seat's moves from a real table and gets advice.
//
// A person may enter faster than the server answers. So each entry waits in `pending` as what was
// meant, such as "a draw", and becomes an action once the position before it is known.

import { clearAdvice, showAdvice, showMoves } from "./advice.js";
import { post } from "./api.js";
import { bindChoosing } from "./choosing.js";
import { $, h } from "./dom.js";
import { playsOf } from "./hand.js";
import { bindKeys, onButton } from "./keys.js";
import { keepBoard, newMatch, replaceRound, showBoard } from "./notebook.js";
import { complain, dismiss, notify } from "./notice.js";
import { bindActions, clearScene, drawScene, showActions } from "./scene.js";
import { face, tileName } from "./tile.js";
import { moveName, plural, sideNames } from "./words.js";

const LIKELIEST = 12; // how many tiles "Who holds" lists for all the other seats together

function stateOf({ turn, legal, ending }) {
  if (ending) return ending.match ? "won" : "ended";
  if (turn > 0) return "their-move";
  return legal[0]?.kind === "draw" || !legal.length ? "your-draw" : "your-move";
}

function question(frame) {
  const { seats, turn, line, ending, legal, ruled_out, drawing, no_draw } = frame;
  const winner = seats[ending?.winner]?.label;
  const stuck = drawing && no_draw && legal.some(({ kind }) => kind === "pass") ? ` Drawing is not allowed, as ${no_draw}.` : "";
  const leftOut = ruled_out ? " Tiles that the earlier moves rule out are not offered." : "";
  const questions = {
    ended: winner ? `${winner} played the last tile and won the round.` : "The round is blocked.",
    won: `${winner} won the match.`,
    "their-move": `What did ${seats[turn]?.label} ${line.length ? "do" : "open with"}?${stuck}${leftOut}`,
    "your-draw": `Nothing fits. Which tile did you draw?${leftOut}`,
  };
  return questions[stateOf(frame)];
}

/** Show a button for each of these moves' tiles. Existing buttons are kept, since one may be under a finger. */
function drawPicker(moves) {
  const tiles = new Map(moves.filter(({ tile }) => tile).map(({ tile }) => [tileName(tile), tile]));
  for (const button of [...$("picker").children]) if (!tiles.delete(button.dataset.tile)) button.remove();
  for (const [name, tile] of tiles) {
    const button = h("button", { class: "playable", "data-tile": name, "aria-label": name }, h("span", { class: "tile" }, face(tile, true)));
    $("picker").insertBefore(button, [...$("picker").children].find(({ dataset }) => dataset.tile > name) ?? null);
  }
}

/** List the moves with the numbers that refusals use. `drawn` are the tiles that the person drew. */
function drawLog({ moves, seats }, drawn) {
  const came = drawn.values();
  const item = (move, index) => {
    const what = move.kind === "draw" && move.seat === 0 ? `draw ${tileName(came.next().value)}` : moveName(move, !index);
    return h("li", {}, h("small", {}, `${index + 1}.`), ` ${seats[move.seat].label}: `, h("b", {}, what));
  };
  $("log").replaceChildren(...moves.map(item));
  showLastMove();
}

const showLastMove = () => ($("log").scrollLeft = $("log").scrollWidth);
new ResizeObserver(showLastMove).observe($("log"));

function showHolders({ holders }, { seats }) {
  const chips = holders.flatMap(({ seat, tiles }) =>
    tiles.slice(0, LIKELIEST / holders.length).map((held) => ({ ...held, words: `${seats[seat].label}:` })),
  );
  showAdvice("Who probably holds which tiles", chips);
}

/** Return the one legal move that an entry stands for, or null if there is none or several. */
function meantBy({ kind, tile, end }, { legal }) {
  const name = (halves) => halves && tileName(halves);
  const moves = legal.filter((move) => move.kind === kind && name(move.tile) === name(tile) && (!end || move.end === end));
  return moves.length === 1 ? moves[0] : null;
}

/** Show the screen for entering moves. `place.entered` is the round so far, as the server takes it. */
export function analyseRound({ presets }, place, signal, extras) {
  const game = presets.find(({ id }) => id === place.entered?.preset);
  if (!game) return showBoard({ screen: "entry", entered: place.entered });
  const chooser = bindChoosing(enterTile, signal);
  const pending = [...(place.pending ?? [])];
  let { entered } = place;
  let frame, advice;
  let holders = false; // whether the likely holders are shown in place of the moves
  let working = false;
  let advising = new AbortController();

  const keep = () => keepBoard({ screen: "analysis", entered, pending });
  const drawn = () => entered.tiles.slice(game.hand_size);

  function show(next) {
    const state = stateOf(next);
    frame = { ...next, asks: question(next) };
    advice = null;
    advising.abort();
    keep();
    drawScene(frame, () => {
      $("table").dataset.state = state;
      drawPicker(state === "your-move" ? [] : frame.legal);
      drawLog(frame, drawn());
      const stuck = ["draw", "pass"].filter((kind) => meantBy({ kind }, frame));
      for (const id of stuck) Object.assign($(id), { disabled: false, className: "" });
      const more = { ended: "next", won: "afresh", "your-move": !stuck.length && "holders" };
      showActions(["undo", ...stuck, more[state]]);
    });
    chooser.offer(frame);
    if (state === "your-move" && !pending.length) advise();
  }

  function drawAdvice() {
    $("holders").textContent = holders ? "Advice" : "Who holds";
    if (!advice) showAdvice("Weighing your moves…", []);
    else if (holders && !$("holders").hidden) showHolders(advice, frame);
    else showMoves("Your chance of winning the match", frame, advice.options, advice.options[0].action, "best");
  }

  async function advise() {
    advising.abort();
    advising = new AbortController();
    holders = false;
    drawAdvice();
    try {
      advice = await post("analysis/advice", entered, { signal: AbortSignal.any([signal, advising.signal]), doing: "" });
      drawAdvice();
    } catch (error) {
      if (error.name !== "AbortError") clearAdvice();
      complain(error, advise);
    }
  }

  function edit(refusal) {
    const dealt = entered.tiles.slice(0, game.hand_size);
    const names = frame?.moves.map((move, index) => moveName(move, !index));
    showBoard({ screen: "entry", entered: { ...entered, tiles: dealt }, drawn: drawn(), names }, { refusal });
  }

  function nextRound() {
    const scores = sideNames(game).map((_, side) => frame.seats[side].score);
    if (frame.ending.match) replaceRound(newMatch(entered));
    else showBoard({ screen: "tally", entered, ending: { ...frame.ending, scores } });
  }

  function shorter() {
    const last = frame.moves.at(-1);
    const drew = last.kind === "draw" && last.seat === 0;
    return { ...entered, tiles: drew ? entered.tiles.slice(0, -1) : entered.tiles, moves: entered.moves.slice(0, -1) };
  }

  function longer({ kind, tile, action }) {
    return { ...entered, tiles: kind === "draw" && tile ? [...entered.tiles, tile] : entered.tiles, moves: [...entered.moves, action] };
  }

  /** Drop the refused entry and those after it, which depended on it, and tell the person. */
  function leaveOut(why) {
    const later = pending.splice(0).length - 1;
    notify(later ? `${why} The ${plural(later, "press", "presses")} after it had no effect either.` : why);
    show(frame);
  }

  async function take(entry) {
    const { kind, tile } = entry;
    if (kind === "edit" || (kind === "undo" && !frame.moves.length)) return edit();
    if (kind === "next" && frame.ending) return nextRound();
    const move = meantBy(entry, frame);
    if (kind !== "undo" && !move) {
      return leaveOut(`Move ${frame.moves.length + 1} could not be entered as “${tile ? tileName(tile) : kind}”.`);
    }
    const next = move ? longer(move) : shorter();
    const reply = await post("analysis/frame", next, { signal });
    entered = next;
    pending.shift();
    return show(reply);
  }

  /** Send the pending entries one by one. If the server does not answer, they stay pending. */
  async function work() {
    if (working) return;
    working = true;
    try {
      if (!frame) show(extras.frame ?? (await post("analysis/frame", entered, { signal })));
      while (pending.length && !signal.aborted) await take(pending[0]);
    } catch (error) {
      if (error.status !== 400) complain(error, work);
      else if (frame) leaveOut(error.message);
      else edit(error);
    } finally {
      working = false;
    }
  }

  function enter(entry) {
    dismiss();
    pending.push(entry);
    keep();
    work();
  }

  /** Enter a tile unless it is already pending. The entry has an end only if the person had to choose one. */
  function enterTile({ kind, tile, end }) {
    const entry = { kind, tile, end: playsOf(frame, tileName(tile)).length > 1 ? end : undefined };
    if (JSON.stringify(entry) !== JSON.stringify(pending.at(-1))) enter(entry);
  }

  function swap() {
    if ($("holders").hidden) return;
    holders = !holders;
    drawAdvice();
  }

  const [draw, pass, undo, next, correct] = ["draw", "pass", "undo", "next", "edit"].map((kind) => () => enter({ kind }));
  clearScene();
  bindActions({ draw, pass, undo, next, afresh: next, edit: correct, holders: swap }, signal);
  // D also plays down from a spinner, so it draws only while no tile is chosen.
  const down = ({ target }) => target.matches(".playable") && "down" in frame.ends;
  const goOn = (event) => !onButton(event) && !$("next").hidden && next();
  bindKeys({ d: (event) => down(event) || draw(), p: pass, w: swap, z: undo, backspace: undo, e: correct, enter: goOn }, signal);
  return work();
}
