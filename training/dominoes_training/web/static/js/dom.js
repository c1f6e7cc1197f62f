// Building elements. Strings only ever become text nodes, so no name is read as markup.

export const $ = (id) => document.getElementById(id);

/** An element. Attributes and children that are null, undefined or false are left out. */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function fill(element, attributes, children) {
  const present = (value) => value != null && value !== false;
  for (const [name, value] of Object.entries(attributes)) {
    if (present(value)) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(present));
  return element;
}

/** Call `keys[name]` for plain key presses that no form field wants, until `signal` aborts. */
export function bindKeys(keys, signal) {
  const listener = (event) => {
    const name = event.key.toLowerCase();
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.matches("input, select")) return;
    if (event.repeat && !name.startsWith("arrow")) return event.preventDefault();
    if (Object.hasOwn(keys, name) && keys[name](event) !== false) event.preventDefault();
  };
  document.addEventListener("keydown", listener, { signal });
}
