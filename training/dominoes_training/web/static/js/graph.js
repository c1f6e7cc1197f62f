// A review's graph: a line for each seat through its choices, and a ring on each clear loss.

import { svg } from "./dom.js";
import { moveName, hundredths } from "./words.js";

const MARGIN = { left: 38, right: 10, top: 10, bottom: 22 };
const TICK_ROOM_PX = 26;

/** Fill `box` at its present size. A click on a ring calls `open` with the number of its choice. */
export function drawGraph(box, { starts, seats, moves }, open) {
  const { clientWidth: width, clientHeight: height } = box;
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const x = (position) => left + ((right - left) * position) / starts.at(-1);
  const y = (chance) => bottom - (bottom - top) * chance;

  const levels = [0, 0.25, 0.5, 0.75, 1].flatMap((chance) => [
    svg("path", { class: "grid", d: `M${left},${y(chance)}H${right}` }),
    svg("text", { x: left - 5, y: y(chance) + 4, "text-anchor": "end" }, `${100 * chance}%`),
  ]);
  const every = Math.ceil((TICK_ROOM_PX * starts.length) / (right - left));
  const round = (start, index) => [
    svg("path", { class: "grid", d: `M${x(start)},${top}V${bottom}` }),
    svg("text", { x: x(start) + 3, y: height - 6 }, index + 1),
  ];
  const rounds = starts.slice(0, -1).flatMap((start, index) => (index % every ? [] : round(start, index)));
  const lines = seats.map(({ won }, seat) => {
    const corners = moves.filter((move) => move.seat === seat).map((move) => [x(move.position), y(move.win_chance)]);
    if (won !== null) corners.push([right, y(Number(won))]);
    return svg("polyline", { "data-seat": seat, points: corners.join(" ") });
  });

  function ring(move, choice) {
    const [cx, cy] = [x(move.position), y(move.win_chance)];
    const mark = svg(
      "g",
      { class: "ring", "data-seat": move.seat },
      svg("title", {}, `${seats[move.seat].label}: ${moveName(move.played)}, ${move.label}, −${hundredths(move.loss)}`),
      svg("path", { d: `M${cx},${cy}V${y(move.win_chance + move.loss)}` }),
      svg("circle", { cx, cy, r: { inaccuracy: 3, mistake: 4.5, blunder: 6 }[move.label] }),
      svg("circle", { class: "reach", cx, cy, r: 10 }),
    );
    mark.onclick = () => open(choice);
    return mark;
  }
  const rings = moves.map((move, choice) => move.label && ring(move, choice));
  const about = { width, height, role: "img", "aria-label": "Each seat's chance of winning, through the match" };
  box.replaceChildren(svg("svg", about, levels, rounds, lines, rings));
}
