// Handles the table's keys, which work wherever the focus is.

let keysInUse = false;
addEventListener("keydown", () => (keysInUse = true), true);
addEventListener("pointerdown", () => (keysInUse = false), true);

/** Say whether the person last used a key, and not a pointer. */
export const usingKeys = () => keysInUse;

// A button that was clicked gives up the focus, or it would take the next Enter or Space.
addEventListener("click", ({ target, detail }) => detail && target.closest("button:not(.tile)")?.blur());

/** Say whether the person is typing in this field. A number field counts only once its value has changed. */
const typing = (field) =>
  field.matches("input[type=text]") ||
  (field.matches("input[type=number]") && field.value !== field.defaultValue);

/** Call `keys[name]` for plain key presses until `signal` aborts. If that returns false, the browser gets the key. */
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

/** Say whether the key went to a button, which will act on it itself. */
export const onButton = ({ target }) => target.matches("button");
