// Draws the near seat's hand, with a button for each tile. The frame says which can be played.

import { $, h } from "./dom.js";
import { face, tileName } from "./tile.js";
import { either } from "./words.js";

export const heldTile = (tile) => $("hand").querySelector(`[data-tile="${tileName(tile)}"]`);

/** Return the frame's legal plays of the tile called `name`. */
export const playsOf = (frame, name) =>
  frame.legal.filter((move) => move.tile && tileName(move.tile) === name);

export function drawHand(frame) {
  const { hand, label } = frame.seats[0];
  const last = frame.moves.at(-1);
  const drew = last?.kind === "draw" && last.seat === 0;
  const buttons = hand.map((tile) => {
    const name = tileName(tile);
    const ends = playsOf(frame, name).map((move) => move.end);
    const fits = frame.line.length ? `fits ${either(ends)}` : "opens";
    const classes = ["tile", ends.length && "playable", drew && !heldTile(tile) && "drawn"];
    const attributes = {
      class: classes.filter(Boolean).join(" "),
      "data-tile": name,
      "aria-label": ends.length ? `${name}, ${fits}` : name,
      disabled: !ends.length && "",
    };
    return h("button", attributes, face(tile, true));
  });
  $("hand").replaceChildren(...buttons);
  $("hand").ariaLabel = `Hand: ${label}`;
  $("hand").classList.toggle("choosing", frame.legal.some((move) => move.tile));
  $("hand").style.setProperty("--count", Math.max(hand.length, 1));
}
