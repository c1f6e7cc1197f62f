// Draws one tile's face.

import { h, svg } from "./dom.js";

// Each number's pips lie in these cells of a three-by-three grid, counted row by row.
const PIPS = ["", "4", "26", "246", "0268", "02468", "023568", "0234568", "01235678", "012345678"];

/** Return a tile's name, which is the same whichever way round the tile lies. */
export const tileName = ([a, b]) => `${Math.min(a, b)}-${Math.max(a, b)}`;

/** Build the pips and the bar, with `halves[0]` at the top or the left. */
export function face(halves, upright) {
  const point = (across, along) => (upright ? [across, along] : [along, 100 - across]);
  const pips = halves.flatMap((number, half) =>
    [...PIPS[number]].map((spot) => {
      const [cx, cy] = point(26 + 24 * (spot % 3), 100 * half + 26 + 24 * Math.floor(spot / 3));
      return svg("circle", { cx, cy, r: 9.5, class: `pip-${number}` });
    }),
  );
  const bar = svg("path", { d: `M${point(14, 100)}L${point(86, 100)}` });
  const viewBox = upright ? "0 0 100 200" : "0 0 200 100";
  return svg("svg", { viewBox, "aria-hidden": "true" }, bar, pips);
}

/** Build a tile that cannot be pressed. */
export function shownTile(tile, upright = true) {
  const attributes = { class: upright ? "tile" : "tile flat", role: "img" };
  return h("span", { ...attributes, "aria-label": tileName(tile) }, face(tile, upright));
}
