// Draws the tiles on the felt, and the markers of the open ends.

import { $, h } from "./dom.js";
import { animated } from "./pace.js";
import { face, tileName } from "./tile.js";
import { legibleHeight, wind } from "./winding.js";
import { markOf } from "./words.js";

export const ENDS = { left: $("end-left"), right: $("end-right"), up: $("end-up"), down: $("end-down") };

const laid = new Map(); // tile name -> element
let current = null;

function put(element, { left, top, upright }) {
  element.style.left = `${left}px`;
  element.style.top = `${top}px`;
  element.classList.toggle("flat", !upright);
}

function arrange() {
  const width = $("board").clientWidth;
  if (!current || !width) return;
  const rim = $("felt").offsetHeight - $("board").clientHeight;
  $("felt").style.setProperty("--legible", `${legibleHeight(current, width) + rim}px`);
  const { unit, tiles, ends } = wind(current, width, $("board").clientHeight);
  $("board").style.setProperty("--cell", `${unit}px`);
  for (const place of tiles) {
    const element = laid.get(tileName(place.halves));
    const pose = `${place.halves} ${place.upright}`;
    if (element.dataset.pose !== pose) element.replaceChildren(face(place.halves, place.upright));
    element.dataset.pose = pose;
    put(element, place);
  }
  for (const [end, place] of Object.entries(ends)) put(ENDS[end], place);
}

function describe({ line, arms, spinner }) {
  const spoken = (tiles) => tiles.map((halves) => halves.join("-")).join(", ");
  const branches = Object.entries(arms).filter(([, tiles]) => tiles.length);
  return [
    `The line, from its left end to its right: ${spoken(line) || "empty"}`,
    ...(spinner ? [`The spinner is ${tileName(spinner)}`] : []),
    ...branches.map(([end, tiles]) => `From the spinner ${end}: ${spoken(tiles)}`),
  ].join(". ");
}

function markEnds({ line, ends }) {
  for (const [end, marker] of Object.entries(ENDS)) {
    marker.hidden = !(end in ends);
    marker.textContent = markOf(end);
    marker.ariaLabel = `${markOf(end)}${end.slice(1)} end, showing ${ends[end]}`;
  }
  if (!line.length) Object.assign(ENDS.left, { hidden: false, textContent: "", ariaLabel: "Open the line" });
  $("arm-keys").hidden = ENDS.up.hidden;
}

/** Show the frame's tiles. The newest tile slides in from the rectangle `origin`, if given. */
export function drawBoard(frame, origin) {
  const { line, arms, spinner, moves } = frame;
  const names = [...line, ...arms.up, ...arms.down].map(tileName);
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
    laid.get(name).classList.toggle("spinner", Boolean(spinner) && name === tileName(spinner));
  }
  current = frame;
  arrange();
  $("line").append(...[...laid.values()].filter((element) => !element.isConnected));

  $("line").ariaLabel = describe(frame);
  markEnds(frame);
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
