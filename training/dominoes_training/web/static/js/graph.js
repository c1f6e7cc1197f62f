// Draws a review's graph, with a line for each seat through its choices and a ring on each clear loss.

import { svg } from "./dom.js";
import { lossOf, moveName } from "./words.js";

const MARGIN = { left: 38, right: 10, top: 10, bottom: 22 };
const REACH_PX = 22; // how far from a ring a click still opens it
const TICK_ROOM_PX = 26;

/** Fill `box` at its present size. A click calls `open` with the number of the nearest ring's choice. */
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
      { class: "ring", "data-seat": move.seat, "data-choice": choice },
      svg("title", {}, `${seats[move.seat].label}: ${moveName(move.played, !move.move)}, ${move.label}, −${lossOf(move)}`),
      svg("path", { d: `M${cx},${cy}V${y(move.win_chance + move.loss)}` }),
      svg("circle", { cx, cy, r: { inaccuracy: 3, mistake: 4.5, blunder: 6 }[move.label] }),
    );
    return { mark, choice, cx, cy };
  }
  const rings = moves.flatMap((move, choice) => (move.label ? [ring(move, choice)] : []));
  const about = { width, height, role: "img", "aria-label": "Each seat's chance of winning, through the match" };
  const graph = svg("svg", about, levels, rounds, lines, rings.map(({ mark }) => mark));

  // Rings may overlap, so a click picks the nearest one and not the one on top.
  function nearest({ clientX, clientY }) {
    const corner = graph.getBoundingClientRect();
    const distance = ({ cx, cy }) => Math.hypot(corner.left + cx - clientX, corner.top + cy - clientY);
    return rings.filter((each) => distance(each) <= REACH_PX).sort((a, b) => distance(a) - distance(b))[0];
  }
  let aimed; // found as the press begins, since a click's place is rounded to whole pixels
  graph.onpointerdown = graph.onpointermove = (event) => {
    if (event.type === "pointermove" && event.buttons) return;
    aimed = nearest(event);
    for (const each of rings) each.mark.classList.toggle("aimed", each === aimed);
  };
  graph.onclick = () => aimed && open(aimed.choice);
  box.replaceChildren(graph);
}
