// Dragging a tile from the hand to the felt, by mouse, pen or finger.

import { centre, ENDS } from "./board.js";
import { $ } from "./dom.js";

const SLACK_PX = 8; // a press that moves less than this is a click

/** The lit end nearest to a pointer that is over the felt. */
function aim({ clientX, clientY }) {
  const { left, right, top, bottom } = $("felt").getBoundingClientRect();
  if (clientX < left || clientX > right || clientY < top || clientY > bottom) return undefined;
  const distance = (end) => {
    const [x, y] = centre(ENDS[end].getBoundingClientRect());
    return Math.hypot(x - clientX, y - clientY);
  };
  const lit = Object.keys(ENDS).filter((end) => !ENDS[end].disabled);
  return lit.sort((a, b) => distance(a) - distance(b))[0];
}

function showAim(aimed) {
  for (const [end, marker] of Object.entries(ENDS)) marker.classList.toggle("aimed", end === aimed);
}

/** Call `lift(name)` as a drag begins and `drop(end)` if it ends on the felt. */
export function bindDrag({ lift, drop }, signal) {
  let held = null;

  function press(event) {
    const tile = event.target.closest(".playable");
    if (!tile || event.button !== 0 || !event.isPrimary) return;
    held = { tile, x: event.clientX, y: event.clientY, moved: false };
    tile.setPointerCapture(event.pointerId);
  }

  function move(event) {
    if (!held?.tile.isConnected || !event.isPrimary) return;
    const [dx, dy] = [event.clientX - held.x, event.clientY - held.y];
    if (!held.moved && Math.hypot(dx, dy) < SLACK_PX) return;
    if (!held.moved) lift(held.tile.dataset.tile);
    held.moved = true;
    held.tile.classList.add("dragged");
    held.tile.style.transform = `translate(${dx}px, ${dy}px)`;
    showAim(aim(event));
  }

  async function release(event) {
    if (!held || !event.isPrimary) return;
    const { tile, moved } = held;
    held = null;
    if (!moved) return;
    showAim(undefined);
    // The browser follows a drag with a click, which must not play a tile that was put back.
    const swallow = (click) => click.stopPropagation();
    tile.addEventListener("click", swallow);
    setTimeout(() => tile.removeEventListener("click", swallow));
    const end = event.type === "pointerup" && aim(event);
    if (end) await drop(end);
    tile.classList.remove("dragged");
    tile.style.transform = "";
  }

  const listeners = { pointerdown: press, pointermove: move, pointerup: release, pointercancel: release };
  for (const [type, listener] of Object.entries(listeners)) {
    $("hand").addEventListener(type, listener, { signal });
  }
}
