// The line on the felt, and the markers of its two ends.

import { $, h } from "./dom.js";
import { animated } from "./pace.js";
import { face, tileName } from "./tile.js";
import { wind } from "./winding.js";

export const ENDS = { left: $("end-left"), right: $("end-right") };

const laid = new Map(); // tile name -> element
let current = null;

function put(element, { left, top, upright }) {
  element.style.left = `${left}px`;
  element.style.top = `${top}px`;
  element.classList.toggle("flat", !upright);
}

function arrange() {
  const { clientWidth, clientHeight } = $("board");
  if (!current || !clientWidth) return;
  const { unit, tiles, ends } = wind(current, clientWidth, clientHeight);
  $("board").style.setProperty("--cell", `${unit}px`);
  for (const place of tiles) {
    const element = laid.get(tileName(place.halves));
    const pose = `${place.halves} ${place.upright}`;
    if (element.dataset.pose !== pose) element.replaceChildren(face(place.halves, place.upright));
    element.dataset.pose = pose;
    put(element, place);
  }
  for (const [end, marker] of Object.entries(ENDS)) put(marker, ends[end]);
}

/** Show the frame's line. The newest tile slides in from the rectangle `origin`, if given. */
export function drawBoard(frame, origin) {
  const { line, moves, result } = frame;
  const names = line.map(tileName);
  const play = moves.findLast((move) => move.kind === "play");
  const newest = play && tileName(play.tile);
  const arriving = newest && !laid.has(newest);

  for (const [name, element] of laid) {
    if (names.includes(name)) continue;
    element.remove();
    laid.delete(name);
  }
  for (const name of names) {
    if (!laid.has(name)) laid.set(name, h("span", { class: "tile", "data-tile": name }));
    laid.get(name).classList.toggle("newest", name === newest);
  }
  current = frame;
  arrange();
  $("line").append(...[...laid.values()].filter((element) => !element.isConnected));

  const spoken = line.map((halves) => halves.join("-")).join(", ");
  $("line").ariaLabel = `The line, from its left end to its right: ${spoken || "empty"}`;
  ENDS.left.hidden = Boolean(result);
  ENDS.right.hidden = Boolean(result) || !line.length;
  ENDS.left.textContent = line.length ? "L" : "";
  ENDS.left.ariaLabel = line.length ? `Left end, showing ${line[0][0]}` : "Open the line";
  ENDS.right.ariaLabel = `Right end, showing ${line.at(-1)?.[1]}`;
  if (arriving && origin && animated()) slide(laid.get(newest), origin);
}

/** Light the given ends. Only a lit end can be pressed. */
export function lightEnds(ends) {
  for (const [end, marker] of Object.entries(ENDS)) marker.disabled = !ends.includes(end);
}

export const centre = ({ left, top, width, height }) => [left + width / 2, top + height / 2];

function slide(element, origin) {
  const [[fromX, fromY], [toX, toY]] = [origin, element.getBoundingClientRect()].map(centre);
  const start = { translate: `${fromX - toX}px ${fromY - toY}px`, scale: 1.15, zIndex: 5 };
  const end = { translate: "0 0", scale: 1, zIndex: 5 };
  element.animate([start, end], { duration: 360, easing: "cubic-bezier(.2, .8, .3, 1)" });
}

new ResizeObserver(arrange).observe($("board"));
