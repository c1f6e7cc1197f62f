// Moving between the start screen, a match and a replay.

import { get, post, upload } from "./api.js";
import { $, h } from "./dom.js";
import { dismiss, notify } from "./notice.js";
import { playMatch } from "./play.js";
import { replayMatch } from "./replay.js";
import { bookmark, bookmarked, save, saved } from "./saved.js";
import { buildStart, chosenSettings, keepSettings, refreshStart } from "./start.js";

let options = null;
let screen = new AbortController();

/** Stop the screen on show and switch to `mode`. Returns the signal that will stop this one. */
function enter(mode) {
  screen.abort();
  screen = new AbortController();
  dismiss();
  bookmark(null);
  document.body.dataset.mode = mode;
  $("start").hidden = mode !== "start";
  $("table").hidden = mode === "start";
  delete $("table").dataset.state;
  delete $("table").dataset.position;
  scrollTo(0, 0);
  return screen.signal;
}

const complain = (error) => notify(error.message);

const go = {
  start() {
    enter("start");
    refreshStart();
  },
  play: (frame) => playMatch(frame, enter("playing"), go),
  replay(id, { position = 0, running = false, file = null, number = 1 } = {}) {
    $("numbering").hidden = !file;
    $("download-replay").hidden = Boolean(file);
    $("number").value = number;
    $("number").onchange = () => {
      if ($("number").reportValidity()) openRecord(file, $("number").valueAsNumber);
    };
    replayMatch({ id, position, running }, enter("replaying"), go);
  },
  deal,
  gone(error) {
    if (error.status === 404 && document.body.dataset.mode !== "replaying") {
      save((data) => (data.match = ""));
    }
    go.start();
    complain(error);
  },
};

async function deal(setup) {
  try {
    const frame = await post("matches", setup);
    if (setup.watch) return go.replay(frame.id, { running: true });
    save((data) => (data.match = frame.id));
    go.play(frame);
  } catch (error) {
    complain(error);
  }
}

const resume = () => get(`matches/${encodeURIComponent(saved().match)}`).then(go.play, go.gone);

async function openRecord(file, number) {
  if (file.size > options.recordLimit) {
    const limit = `${options.recordLimit / 2 ** 20} MiB`;
    return notify(`That file is over the limit of ${limit}. Each line is a match: copy out a few.`);
  }
  const opened = upload(`records?number=${number}`, file);
  await opened.then(({ id }) => go.replay(id, { file, number }), complain);
}

/** The date on the person's own calendar. */
function today() {
  const now = new Date();
  return new Date(now - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

$("setup").onsubmit = (event) => {
  event.preventDefault();
  const settings = chosenSettings();
  keepSettings(settings);
  deal({ ...settings, daily: event.submitter === $("daily") ? today() : null });
};
$("menu").onclick = go.start;
$("resume").onclick = resume;
$("open").onclick = () => $("file").click();
$("file").onchange = () => {
  const [file] = $("file").files;
  $("file").value = ""; // so that the same file can be opened again
  if (file) openRecord(file, 1);
};

async function boot() {
  try {
    options = await get("options");
  } catch (error) {
    return notify(error.message, boot);
  }
  buildStart(options);
  const advisers = options.agents.map(({ id, label }) => h("option", { value: id }, label));
  $("adviser").replaceChildren(h("option", { value: "" }, "Player"), ...advisers);
  const [, id, position] = bookmarked()?.match(/^([\w-]+)\/(\d+)$/) ?? [];
  if (id) go.replay(id, { position: Number(position) });
  else if (saved().match) resume();
  else go.start();
}

boot();
