// The analysis board: entering each seat's moves from a real table, with advice on the person's turns.

import { clearAdvice, showAdvice } from "./advice.js";
import { post } from "./api.js";
import { bindChoosing } from "./choosing.js";
import { $, h } from "./dom.js";
import { bindKeys } from "./keys.js";
import { complain, dismiss } from "./notice.js";
import { bindActions, clearScene, drawScene, showActions } from "./scene.js";
import { giveUp, go, stayAt } from "./screens.js";
import { face, tileName } from "./tile.js";

const LIKELIEST = 12; // tiles, shared out among the other seats

function stateOf({ turn, legal, seats, target }) {
  if (turn === null) return seats.some(({ score }) => score >= target) ? "won" : "ended";
  if (turn > 0) return "their-move";
  return legal[0].kind === "draw" ? "your-draw" : "your-move";
}

function question(frame) {
  const questions = {
    ended: "The round is over.",
    won: "The match is over.",
    "their-move": `What did ${frame.seats[frame.turn]?.label} ${frame.line.length ? "do" : "open with"}?`,
    "your-draw": "Nothing fits. Which tile did you draw?",
  };
  return questions[stateOf(frame)];
}

/** A button for each tile that can be entered and is not in the hand. */
function drawPicker({ legal }) {
  const tiles = new Map(legal.filter(({ tile }) => tile).map(({ tile }) => [tileName(tile), tile]));
  const button = ([name, tile]) =>
    h("button", { class: "playable", "data-tile": name, "aria-label": name }, h("span", { class: "tile" }, face(tile, true)));
  $("picker").replaceChildren(...[...tiles].sort().map(button));
}

function showHolders({ holders }, { seats }) {
  const chips = holders.flatMap(({ seat, tiles }) =>
    tiles.slice(0, LIKELIEST / holders.length).map((held) => ({ ...held, kind: "play", end: seats[seat].label })),
  );
  showAdvice("Who probably holds which tiles", chips, null);
}

/** The screen. `place.entered` is the round so far, as the server takes it. */
export function analyseRound(place, signal, extras) {
  const chooser = bindChoosing(enter, signal);
  let { entered } = place;
  let frame, advice;
  let holders = false; // whether they are on show, in place of the moves
  let queue = Promise.resolve();
  let advising = new AbortController();

  const forced = (kind) => frame?.legal.find((move) => move.kind === kind && !move.tile);

  function show(next) {
    const state = stateOf(next);
    frame = { ...next, asks: question(next) };
    advice = null;
    advising.abort();
    stayAt({ screen: "analysis", entered });
    drawScene(frame, () => {
      $("table").dataset.state = state;
      drawPicker(state === "your-move" ? { legal: [] } : frame);
      const stuck = ["draw", "pass"].filter(forced);
      for (const id of stuck) Object.assign($(id), { disabled: false, className: "" });
      showActions(["undo", ...stuck, state === "ended" && "next", state === "your-move" && !stuck.length && "holders"]);
    });
    chooser.offer(frame);
    if (state === "your-move") advise();
  }

  function drawAdvice() {
    $("holders").textContent = holders ? "Moves" : "Who holds";
    if (!advice) showAdvice("Weighing your moves…", []);
    else if (holders && !$("holders").hidden) showHolders(advice, frame);
    else showAdvice("Your chance of winning the match", advice.options, advice.options[0].action, "best");
  }

  async function advise() {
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

  /** Go on to `changed()` once the changes before it are in. One that is refused is left out. */
  function change(changed) {
    queue = queue.then(async () => {
      const next = !signal.aborted && changed();
      if (!next) return;
      dismiss();
      const reply = await post("analysis/frame", next, { signal });
      entered = next;
      show(reply);
    });
    return (queue = queue.catch(complain));
  }

  function enter(move) {
    const answers = frame;
    const drawn = move?.kind === "draw" && move.tile ? [move.tile] : [];
    const longer = () => ({ ...entered, tiles: [...entered.tiles, ...drawn], moves: [...entered.moves, move.action] });
    return change(() => move && frame === answers && longer());
  }

  function shorter() {
    const last = frame?.moves.at(-1);
    if (!last) return frame && go({ screen: "entry", entered }, { replace: true });
    const drew = last.kind === "draw" && last.seat === 0;
    return { ...entered, tiles: drew ? entered.tiles.slice(0, -1) : entered.tiles, moves: entered.moves.slice(0, -1) };
  }

  function nextRound() {
    const scores = entered.scores.map((_, side) => frame.seats[side].score);
    go({ screen: "entry", entered: { ...entered, round: entered.round + 1, scores, tiles: [] } });
  }

  function swap() {
    if ($("holders").hidden) return;
    holders = !holders;
    drawAdvice();
  }

  const load = () =>
    post("analysis/frame", entered, { signal }).then(show, (error) => (error.status === 400 ? giveUp(error) : complain(error, load)));
  const [draw, pass, undo] = [() => enter(forced("draw")), () => enter(forced("pass")), () => change(shorter)];
  clearScene();
  bindActions({ draw, pass, undo, holders: swap, next: nextRound }, signal);
  // D also plays down from a spinner, so it draws only while no tile is chosen.
  const down = ({ target }) => target.matches(".playable") && "down" in frame.ends;
  bindKeys({ d: (event) => down(event) || draw(), p: pass, w: swap, z: undo, backspace: undo }, signal);
  if (extras.frame) show(extras.frame);
  else load();
}
