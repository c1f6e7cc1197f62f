// Turns clicks, taps, drags and keys into one of the frame's legal plays.

import { ENDS, lightEnds } from "./board.js";
import { $ } from "./dom.js";
import { bindDrag } from "./drag.js";
import { playsOf } from "./hand.js";
import { bindKeys, onButton } from "./keys.js";
import { say, sayTurn } from "./scene.js";
import { either, markOf } from "./words.js";

const letters = (plays) => either(plays.map(({ end }) => markOf(end)));

/** Listen until `signal` aborts, calling `play(move)` for each play that the person settles on. */
export function bindChoosing(play, signal) {
  let frame = { legal: [], ends: {} };
  let chosen = null; // a tile's name
  let justDrew = false;
  let choices = 0; // counts the changes of `chosen`
  const playable = () => [...$("rack").querySelectorAll(".playable")];
  const light = (name) => lightEnds(playsOf(frame, name).map((move) => move.end));

  function choose(name) {
    if (name !== chosen) sayTurn(frame); // the status may be about the tile that was chosen
    if (name !== chosen) choices += 1;
    chosen = name;
    for (const tile of playable()) {
      tile.classList.toggle("chosen", tile.dataset.tile === name);
      if (tile.dataset.tile === name) tile.focus({ preventScroll: true });
      else tile.blur(); // or Enter would still press it
    }
    light(name);
  }

  function playChosen() {
    justDrew = false;
    const plays = playsOf(frame, chosen);
    if (plays.length === 1) play(plays[0]);
    if (plays.length < 2) return;
    const ends = "up" in frame.ends ? `${plays.length} ends` : "both ends";
    say(`${chosen} fits ${ends}.`, `Pick one: ${letters(plays)}.`);
  }

  function playAt(end) {
    const plays = playsOf(frame, chosen);
    const move = plays.find((candidate) => candidate.end === end);
    if (move) return play(move);
    if (plays.length && end in frame.ends) {
      say(`${chosen} does not fit on ${markOf(end)}.`, `Try ${letters(plays)}.`);
    }
  }

  /** Play on the down end, but not just after a draw: D also draws, and may have been pressed once too often. */
  function playDown() {
    if (!justDrew) playAt("down");
    else if (chosen && "down" in frame.ends) say(`${frame.seats[0].label} drew ${chosen}.`, "Press Enter to play it.");
  }

  function shift(by) {
    const names = playable().map((tile) => tile.dataset.tile);
    const at = names.indexOf(chosen);
    if (names.length) choose(names.at(at < 0 ? Math.min(by, 0) : (at + by) % names.length));
  }

  const onTile = (type, act) => {
    const listener = (event) => act(event.target.closest(".playable")?.dataset.tile ?? null);
    $("rack").addEventListener(type, listener, { signal });
  };
  onTile("click", (name) => {
    choose(name);
    playChosen();
  });
  onTile("focusin", choose);
  onTile("pointerover", (name) => light(name ?? chosen));
  onTile("pointerleave", () => light(chosen));
  for (const [end, marker] of Object.entries(ENDS)) {
    marker.addEventListener("click", () => playAt(end), { signal });
  }
  const drop = (name, end) => {
    choose(name);
    return playAt(end);
  };
  const holding = bindDrag({ lift: choose, drop }, signal);
  const keys = {
    arrowleft: () => shift(-1),
    arrowright: () => shift(1),
    enter: (event) => !onButton(event) && chosen !== null && playChosen(),
    escape: () => choose(null),
    l: () => playAt("left"),
    r: () => playAt("right"),
    u: () => playAt("up"),
    d: playDown,
  };
  bindKeys(keys, signal);

  return {
    /** Return a function that chooses a tile for the person, unless they have picked one since this call. */
    suggester() {
      const before = choices;
      return (name) => choices === before && !holding() && choose(name);
    },
    offer(next) {
      frame = next;
      const last = frame.moves.at(-1);
      justDrew = last?.kind === "draw" && last.seat === 0 && frame.legal[0]?.kind === "play";
      chosen = null;
      choose(null);
    },
  };
}
