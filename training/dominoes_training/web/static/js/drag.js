// Lets a mouse, pen or finger press a tile in the hand and drag it to the felt.

import { centre, ENDS } from "./board.js";
import { $ } from "./dom.js";

const SLACK_PX = 8; // a press becomes a drag once it moves this far
const TAP_PX = 24; // a drag that never moves this far still counts as a tap

/** Return the end nearest to the pointer, lit or not. The middle of the felt stands for the nearest lit end. */
function aim({ clientX: x, clientY: y }) {
  const gap = ({ left, right, top, bottom }) => Math.hypot(Math.max(left - x, 0, x - right), Math.max(top - y, 0, y - bottom));
  const felt = $("felt").getBoundingClientRect();
  if (gap(felt) > 0) return undefined;
  const distance = (end) => gap(ENDS[end].getBoundingClientRect());
  const ends = Object.keys(ENDS).filter((end) => !ENDS[end].hidden).sort((a, b) => distance(a) - distance(b));
  const [middleX, middleY] = centre(felt);
  const inMiddle = 2 * Math.hypot(x - middleX, y - middleY) < distance(ends[0]);
  return inMiddle ? ends.find((end) => !ENDS[end].disabled) : ends[0];
}

function showAim(aimed) {
  for (const [end, marker] of Object.entries(ENDS)) marker.classList.toggle("aimed", end === aimed);
}

/**
 * Call `lift(name)` as a drag begins and `drop(name, end)` if it ends on the felt. A press that only
 * slides a little becomes a click. Returns a function that says whether a tile is being held.
 */
export function bindDrag({ lift, drop }, signal) {
  let held = null;
  let settled = false; // whether the click that the browser adds to this press must be dropped

  function press(event) {
    if (event.button !== 0 || !event.isPrimary) return;
    // Browsers redirect a touch on a disabled tile to the nearest enabled one, so check what was really touched.
    const touched = document.elementFromPoint(event.clientX, event.clientY);
    settled = Boolean(touched?.closest("#hand .tile:disabled"));
    const tile = !settled && event.target.closest("#hand .playable");
    if (!tile) return;
    held = { tile, x: event.clientX, y: event.clientY, furthest: 0 };
    tile.setPointerCapture(event.pointerId);
  }

  function move(event) {
    if (!held?.tile.isConnected || !event.isPrimary) return;
    const [dx, dy] = [event.clientX - held.x, event.clientY - held.y];
    held.furthest = Math.max(held.furthest, Math.hypot(dx, dy));
    if (held.furthest < SLACK_PX) return;
    lift(held.tile.dataset.tile);
    held.tile.classList.add("dragged");
    held.tile.style.transform = `translate(${dx}px, ${dy}px)`;
    showAim(aim(event));
  }

  async function release(event) {
    if (!held || !event.isPrimary) return;
    const { tile, furthest, x, y } = held;
    held = null;
    if (furthest < SLACK_PX || !tile.isConnected) return;
    settled = true;
    showAim(undefined);
    if (event.type === "pointerup") {
      if (aim(event)) await drop(tile.dataset.tile, aim(event));
      else if (furthest < TAP_PX) tile.dispatchEvent(new MouseEvent("click", { bubbles: true, detail: 1, clientX: x, clientY: y }));
    }
    tile.classList.remove("dragged");
    tile.style.transform = "";
  }

  const click = (event) => settled && event.isTrusted && event.detail > 0 && event.stopImmediatePropagation();
  const listeners = { pointerdown: press, pointermove: move, pointerup: release, pointercancel: release, click };
  for (const [type, listener] of Object.entries(listeners)) {
    $("rack").addEventListener(type, listener, { signal, capture: true });
  }
  return () => Boolean(held?.tile.isConnected);
}
