// Words the status line, and the names and figures that several screens show.

import { tileName } from "./tile.js";

export const plural = (count, noun, nouns = `${noun}s`) => `${count} ${count === 1 ? noun : nouns}`;

/** Join words as in "left, right or up". */
export const either = (words) => [words.slice(0, -1).join(", "), words.at(-1)].filter(Boolean).join(" or ");

/** Describe the latest turn so far, as in "Nova drew 2 tiles and played 3-5." */
export function lastTurn({ moves, seats, drawing, no_draw }) {
  const last = moves.at(-1);
  if (!last) return "";
  const turn = moves.slice(moves.findLastIndex((move) => move.seat !== last.seat) + 1);
  const drawn = turn.filter((move) => move.kind === "draw").length;
  const deeds = [
    drawn && `drew ${plural(drawn, "tile")}`,
    last.kind === "play" && `played ${tileName(last.tile)}${last.points ? ` for ${last.points} points` : ""}`,
    last.kind === "pass" && `passed${drawing && no_draw ? `, as ${no_draw}` : ""}`,
  ];
  return `${seats[last.seat].label} ${deeds.filter(Boolean).join(" and ")}.`;
}

/** Return the letter that marks an end. The line winds, so words such as "left" could point the wrong way. */
export const markOf = (end) => end[0].toUpperCase();

/** Name a move, as in "3-5 on L". The tile that `opens` a round goes on no end. */
export const moveName = ({ kind, tile, end }, opens) => (kind !== "play" ? kind : `${tileName(tile)}${opens ? "" : ` on ${markOf(end)}`}`);

/** List pairs of a name and a score, as in "Seat 0: 33, Seat 1: 50". */
export const scoreList = (pairs) => pairs.map(([name, score]) => `${name}: ${score}`.replace(/ (?=\d)/g, "\u00a0")).join(", ");

/** Format a chance in hundredths, as in "2.4". */
export const hundredths = (chance, digits = 1) => (100 * chance).toFixed(digits);

/** Format an error, as in "±0.4". A very small error gets two decimals, so that it never reads as 0. */
export const margin = (error) => (error > 0 ? `±${hundredths(Math.max(error, 0.0001), error < 0.0005 ? 2 : 1)}` : "");

/** Format a loss with its error, as in "6.1 ±0.4". */
export const lossOf = ({ loss, loss_stderr }) => `${hundredths(loss)} ${margin(loss_stderr)}`.trim();

/** Return the analysis board's names for the seats of a game and, below, for its sides. */
export const seatNames = ({ players }) => (players === 2 ? ["You", "Rival"] : ["You", "Seat 1", "Seat 2", "Seat 3"].slice(0, players));
export const sideNames = (game) => (game.teams ? ["Your side", "Their side"] : seatNames(game));

export const CUT = "The record stops here, before anyone has won the match.";

/** Say what the page is waiting for after this frame. */
export const thinking = ({ seats, turn }) => (turn === null ? "Dealing…" : `${seats[turn].label} is thinking…`);

/** Say what happens next. A screen may put its own words in the frame, as `asks`. */
export function prompt({ asks, cut, legal, line, seats, turn, no_draw }) {
  if (asks) return asks;
  if (cut) return CUT;
  if (!legal.length) return `${seats[turn].label} to play.`;
  if (legal[0].kind === "draw") return "Nothing fits: draw a tile.";
  if (legal[0].kind === "pass") return `Nothing fits${no_draw ? `, and ${no_draw}` : ""}: pass.`;
  if (line.length) return "Your turn.";
  return `You open with ${legal.length > 1 ? "any tile" : tileName(legal[0].tile)}.`;
}
