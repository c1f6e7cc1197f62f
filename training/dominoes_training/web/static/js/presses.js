// A press can change what lies under the pointer or has the focus. The second half of a double
// click, a double tap or a doubled key was not meant for that new thing, so it is dropped.

const DOUBLE_MS = 500;
const SAME_SPOT_PX = 24;
const PLAYING_KEYS = ["enter", " ", "l", "r", "u"];

let last = null; // the latest press that counted

const buttonOf = ({ target }) => target.closest("button");
const near = ({ x, y }) => last && !last.key && Math.hypot(x - last.x, y - last.y) < SAME_SPOT_PX;
const soon = ({ timeStamp }) => timeStamp - last.timeStamp < DOUBLE_MS;

function judge(event, doubled) {
  const button = buttonOf(event);
  if (doubled && button !== last.button) {
    event.preventDefault();
    event.stopImmediatePropagation();
  } else {
    last = { button, key: event.key, x: event.x, y: event.y, timeStamp: event.timeStamp };
  }
}

export function ignoreDoubledPresses() {
  const on = (type, listener) => addEventListener(type, listener, true);
  on("click", (event) => {
    const byPointer = event.detail > 0;
    if (byPointer) judge(event, near(event) && (event.detail > 1 || soon(event)));
  });
  on("keydown", (event) => {
    const key = event.key?.toLowerCase();
    const plays = PLAYING_KEYS.includes(key) || (key === "d" && event.target.matches(".tile")); // else D draws
    if (!plays) last = null;
    else judge(event, last?.key === event.key && (event.repeat || soon(event)));
  });
  on("pointermove", (event) => {
    if (!last?.key && !near(event)) last = null;
  });
}
