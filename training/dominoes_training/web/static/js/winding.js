// Where the line's tiles lie. Lengths are in half tiles until `wind` turns them into pixels.
//
// The opening tile is at the origin. The right arm snakes downwards and the left arm upwards, so
// the two never meet, and a tile keeps its place until the whole line has to shrink.

const SHRINK = 0.93;
const SMALLEST_UNIT = 6;
const OPEN_END = [null, undefined]; // laid like a tile that is no double

const box = (x, y, upright, halves) => ({ x, y, w: upright ? 1 : 2, h: upright ? 2 : 1, halves });

/** Lay `tiles`, each [near half, far half], outwards from `opening`. `side` is 1 or -1. */
function arm(tiles, opening, side, limit, crosswise) {
  let edge = (side * opening.w) / 2;
  let y = 0;
  let heading = side;
  let last = opening;
  let turned = false;
  return tiles.map(([near, far]) => {
    const facing = (direction) => (direction > 0 ? [near, far] : [far, near]);
    const across = crosswise && near === far && !turned; // after a turn, flat is crosswise
    const length = across ? 1 : 2;
    turned = heading * edge + length > limit;
    if (turned) {
      last = box(edge - heading / 2, y + side * (last.h / 2 + 1), true, facing(side));
      y = last.y + side * 1.5;
      heading = -heading;
    } else {
      last = box(edge + (heading * length) / 2, y, across, facing(heading));
      edge += heading * length;
    }
    return last;
  });
}

function lay({ line, first, crosswise }, limit) {
  if (!line.length) return [box(0, 0, false, OPEN_END)];
  const opening = box(0, 0, crosswise && line[first][0] === line[first][1], line[first]);
  const left = line.slice(0, first).map(([a, b]) => [b, a]).reverse();
  return [
    ...arm([...left, OPEN_END], opening, -1, limit, crosswise).reverse(),
    opening,
    ...arm([...line.slice(first + 1), OPEN_END], opening, 1, limit, crosswise),
  ];
}

/** Pixel boxes for the line's tiles and its open ends, as large as the area allows. */
export function wind(frame, width, height) {
  for (let unit = Math.min(50, width / 10); ; unit *= SHRINK) {
    const boxes = lay(frame, Math.max(4, width / unit / 2));
    const top = Math.min(...boxes.map(({ y, h }) => y - h / 2));
    const bottom = Math.max(...boxes.map(({ y, h }) => y + h / 2));
    if ((bottom - top) * unit > height && unit > SMALLEST_UNIT) continue;
    const placed = boxes.map(({ x, y, w, h, halves }) => ({
      left: width / 2 + (x - w / 2) * unit,
      top: height / 2 + (y - h / 2 - (top + bottom) / 2) * unit,
      upright: h > w,
      halves,
    }));
    return { unit, tiles: placed.slice(1, -1), ends: { left: placed[0], right: placed.at(-1) } };
  }
}
