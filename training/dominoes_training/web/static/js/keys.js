// The table's keys, which work wherever the focus is.

let keysInUse = false;
addEventListener("keydown", () => (keysInUse = true), true);
addEventListener("pointerdown", () => (keysInUse = false), true);

/** Whether the person last used a key, and not a pointer. */
export const usingKeys = () => keysInUse;

// A button that was clicked gives up the focus, or it would take the next Enter or Space.
addEventListener("click", ({ target, detail }) => detail && target.closest("button:not(.tile)")?.blur());

/** A box keeps the keys while it holds something new. `defaultValue` is what it was last given. */
const typing = (field) =>
  field.matches("input[type=text]") ||
  (field.matches("input[type=number]") && field.value !== field.defaultValue);

/** Call `keys[name]` for plain key presses until `signal` aborts. It returns false to pass one on. */
export function bindKeys(keys, signal) {
  const listener = (event) => {
    const name = event.key.toLowerCase();
    if (event.ctrlKey || event.metaKey || event.altKey || typing(event.target)) return;
    if (!Object.hasOwn(keys, name)) return;
    const held = event.repeat && !name.startsWith("arrow");
    if (held || keys[name](event) !== false) event.preventDefault();
  };
  document.addEventListener("keydown", listener, { signal });
}

/** Whether a button will act on this key itself. */
export const onButton = ({ target }) => target.matches("button");
