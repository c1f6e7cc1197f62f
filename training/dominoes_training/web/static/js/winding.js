// Works out where the played tiles lie. Lengths are in half tiles until `wind` turns them into pixels.
//
// The opening tile is at the origin. The right arm snakes downwards and the left arm upwards, so
// the two never meet, and a tile keeps its place until the whole line has to shrink.
//
// A spinner takes over the origin, and then each arm keeps to a quarter of its own: left to the
// upper left, up to the upper right, right to the lower right and down to the lower left.

const SHRINK = 0.93;
const LEGIBLE_UNIT = 14;
const SMALLEST_UNIT = 4;
const OPEN_END = [null, undefined]; // an open end's marker is laid like a tile that is not a double

// `heading` is 1 for an arm that sets out to the right, and `side` is 1 for one that winds
// downwards. Round a spinner, `wall` is how near to the middle the arm may come back.
const ARMS = {
  left: { heading: -1, side: -1, wall: 1.5 },
  right: { heading: 1, side: 1, wall: 1.5 },
  up: { heading: 1, side: -1, wall: -0.5, upright: true },
  down: { heading: -1, side: 1, wall: -0.5, upright: true },
};

const box = (x, y, upright, halves) => ({ x, y, w: upright ? 1 : 2, h: upright ? 2 : 1, halves });

/** Lay `tiles`, each [near half, far half], outwards from `hub`, at most `limit` to one side. */
function arm(tiles, hub, { heading: outwards, side, wall, upright }, limit, crosswise) {
  // An arm that sets out upright starts as if it had come back to its wall and had to turn.
  let heading = upright ? -outwards : outwards;
  let edge = (heading * hub.w) / 2;
  let y = 0;
  let last = hub;
  let turned = false;
  return tiles.map(([near, far]) => {
    const facing = (direction) => (direction > 0 ? [near, far] : [far, near]);
    const across = crosswise && near === far && !turned; // just after a turn, a flat double already lies across the line
    const length = across ? 1 : 2;
    turned = heading * edge + length > (heading === outwards ? limit : -wall);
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

/** Return boxes for the tiles and, by name, for the ends. The line's tiles come first, left to right. */
function lay({ line, first, crosswise, spinner, arms, ends }, limit) {
  if (!line.length) return { tiles: [], markers: { left: box(0, 0, false, OPEN_END) } };
  const at = spinner ? line.findIndex(([a, b]) => a === spinner[0] && a === b) : first;
  const hub = box(0, 0, crosswise && line[at][0] === line[at][1], line[at]);
  const markers = {};

  function grow(end, tiles, open) {
    const course = spinner ? ARMS[end] : { ...ARMS[end], wall: -limit };
    const boxes = arm(open ? [...tiles, OPEN_END] : tiles, hub, course, limit, crosswise);
    if (open) markers[end] = boxes.pop();
    return boxes;
  }

  const left = line.slice(0, at).map(([a, b]) => [b, a]).reverse();
  const tiles = [...grow("left", left, true).reverse(), hub, ...grow("right", line.slice(at + 1), true)];
  if (spinner) tiles.push(...["up", "down"].flatMap((end) => grow(end, arms[end], end in ends)));
  return { tiles, markers };
}

/** Lay the tiles at `unit` pixels, and add the `top` and `bottom` of all the boxes. */
function measured(frame, width, unit) {
  const { tiles, markers } = lay(frame, width / unit / 2);
  const boxes = [...tiles, ...Object.values(markers)];
  return { tiles, markers, top: Math.min(...boxes.map(({ y, h }) => y - h / 2)), bottom: Math.max(...boxes.map(({ y, h }) => y + h / 2)) };
}

/** Return the height in pixels that the tiles need at this width, if their pips are to be legible. */
export function legibleHeight(frame, width) {
  const { top, bottom } = measured(frame, width, LEGIBLE_UNIT);
  return Math.ceil((bottom - top) * LEGIBLE_UNIT);
}

const smaller = (unit) => (unit > LEGIBLE_UNIT ? Math.max(unit * SHRINK, LEGIBLE_UNIT) : unit * SHRINK);

/** Return pixel boxes for the played tiles and the open ends, as large as the area allows. */
export function wind(frame, width, height) {
  const fewestAcross = frame.spinner ? 12 : 10; // so that every row has room for a tile
  for (let unit = Math.min(50, width / fewestAcross); ; unit = smaller(unit)) {
    const { tiles, markers, top, bottom } = measured(frame, width, unit);
    if ((bottom - top) * unit > height && unit > SMALLEST_UNIT) continue;
    const place = ({ x, y, w, h, halves }) => ({
      left: width / 2 + (x - w / 2) * unit,
      top: height / 2 + (y - h / 2 - (top + bottom) / 2) * unit,
      upright: h > w,
      halves,
    });
    const ends = Object.entries(markers).map(([end, marker]) => [end, place(marker)]);
    return { unit, tiles: tiles.map(place), ends: Object.fromEntries(ends) };
  }
}
