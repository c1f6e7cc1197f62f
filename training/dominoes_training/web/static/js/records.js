// Opens a record file, and runs the Match box that picks among its matches.

import { upload } from "./api.js";
import { $ } from "./dom.js";
import { complain, notify } from "./notice.js";
import { go, screenSignal } from "./screens.js";

// A file is read once, so it may change on disk afterwards. A reload loses these copies.
const contents = new Map(); // the id of a match -> the bytes of its file
const counted = (number) => number.toLocaleString("en");
let newest = 0; // counts the requests, of which only the last is shown

/** Replay match `number` of the file with these `bytes`. `extras` go to that screen. */
async function openMatch(bytes, number, extras = {}) {
  const request = ++newest;
  const options = { signal: screenSignal(), doing: `Opening match ${counted(number)}…` };
  try {
    const { id, matches } = await upload(`records?number=${number}`, bytes, options);
    if (request !== newest) return;
    contents.set(id, bytes);
    go({ screen: "replay", id, number, matches }, { position: 0, ...extras });
  } catch (error) {
    if (request !== newest) return;
    $("number").value = $("number").defaultValue;
    const following = error.details?.following;
    if (!following) return complain(error);
    notify(error.message, () => openMatch(bytes, following, extras), `Open match ${counted(following)}`);
  }
}

async function openFile(file, limit) {
  if (file.size > limit) {
    return notify(`That file is over the limit of ${limit / 2 ** 20} MiB. Each line is a match, so copy a few lines into a new file.`);
  }
  const unreadable = () => notify(`${file.name} cannot be read. If it has just changed, open it again.`);
  await file.arrayBuffer().then((bytes) => openMatch(new Blob([bytes]), 1), unreadable);
}

export function bindOpening({ recordLimit }) {
  $("open").onclick = () => $("file").click();
  $("file").onchange = () => {
    const [file] = $("file").files;
    $("file").value = ""; // so that the same file can be opened again
    if (file) openFile(file, recordLimit);
  };
}

/** Set the Match box for a replay's place. It is hidden unless that came from a file. */
export function showNumbering({ id, number, matches }) {
  const box = $("number");
  $("numbering").hidden = !matches;
  if (!matches) return;
  Object.assign(box, { defaultValue: number, value: number, max: matches, readOnly: !contents.has(id) });
  box.style.setProperty("--digits", String(matches).length);
  $("matches").textContent = `of ${counted(matches)}`;
  box.onclick = () => box.readOnly && notify("To pick another match, open the file again from the menu.");
  box.onchange = () => {
    const extras = { replace: true, adviser: $("adviser").value };
    if (box.validity.valid) return openMatch(contents.get(id), box.valueAsNumber, extras);
    box.value = number;
    notify(`Pick a match from 1 to ${counted(matches)}: the file holds no other.`);
  };
}
