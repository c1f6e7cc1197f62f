// Runs the start screen's form, where the person chooses a game and its bots.

import { deal } from "./dealing.js";
import { $, h } from "./dom.js";
import { save, saved } from "./saved.js";
import { avatar } from "./seats.js";
import { either } from "./words.js";

const DEFAULT_BOT = "smart";

const form = $("setup");

function radio(name, value, text) {
  return h("label", {}, h("input", { type: "radio", name, value }), h("span", {}, text));
}

const plays = (agent, preset) => agent.presets.includes(preset.id);

function botRow(label, agents, preset, wanted, partner) {
  const options = agents.map((agent) => {
    const unable = !plays(agent, preset);
    const remark = unable ? " (cannot play this game)" : agent.untrained.includes(preset.id) && " (trained on other rules)";
    return h("option", { value: agent.id, disabled: unable && "" }, agent.label, remark);
  });
  const select = h("select", { name: "bot", "aria-label": label }, options);
  select.value = agents.some((agent) => agent.id === wanted && plays(agent, preset)) ? wanted : DEFAULT_BOT;
  return h("label", {}, avatar(label), h("b", {}, label, partner && h("em", {}, "partner")), select);
}

/** Say which games an agent can play instead of this one. `replaced` means that it has lost its seat. */
function absence(agent, { presets, games }, replaced) {
  const names = presets
    .filter((preset) => plays(agent, preset))
    .map(({ id, players }) => `${games[id].title} for ${players}`);
  const seat = replaced ? ", so Smart takes its seat" : "";
  return h("p", {}, `${agent.label} cannot play this game${seat}. It plays ${either(names)}.`);
}

/** Return the game and the bots to show first. Those on the command line come before the last played. */
function firstChoice({ presets, games, agents }, settings) {
  const prefer = (list, wanted) => (list.some(wanted) ? list.filter(wanted) : list);
  const bots = settings.bots.map((kept) => agents.find(({ identity }) => identity === kept)?.id ?? kept);
  const guests = agents.filter(({ requested }) => requested);
  const seated = guests.find(({ id }) => bots.includes(id));
  const guest = seated ?? guests[0];
  let candidates = prefer(presets, ({ id }) => games[id].requested);
  if (guest) candidates = prefer(candidates, (preset) => plays(guest, preset));
  if (guest && !seated) {
    bots[0] = guest.id;
    candidates = prefer(candidates, ({ id }) => !guest.untrained.includes(id));
  }
  return { first: prefer(candidates, ({ id }) => id === settings.preset)[0], bots };
}

/** Return today's date in the person's time zone. */
function today() {
  const now = new Date();
  return new Date(now - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

/** Return the settings that the form shows. */
function chosenSettings() {
  const data = new FormData(form);
  return {
    preset: form.dataset.preset,
    target: Number(data.get("target")),
    bots: data.getAll("bot"),
    watch: data.get("mode") === "watch",
  };
}

/** Deal the match. The bots are remembered by identity, since their ids follow the command line's order. */
function submit(event, agents) {
  event.preventDefault();
  const settings = chosenSettings();
  const bots = settings.bots.map((chosen) => agents.find(({ id }) => id === chosen).identity);
  save((data) => Object.assign(data.settings, settings, { bots }));
  deal({ ...settings, daily: event.submitter === $("daily") ? today() : null });
}

/** Build the form from the server's `options` and the last settings. */
export function buildSetup(options) {
  const { presets, games, agents, labels } = options;
  const { settings } = saved();
  const { first, bots } = firstChoice(options, settings);
  const fields = form.elements;
  const familyOf = (preset) => games[preset.id].title;

  function explainAbsences() {
    const { preset, bots: seats } = chosenSettings();
    const absent = agents.filter((agent) => !agent.presets.includes(preset));
    const wanted = bots.slice(0, seats.length);
    const borrowing = agents.filter(({ id, untrained }) => seats.includes(id) && untrained.includes(preset));
    $("absent").replaceChildren(
      ...borrowing.map(({ label }) => h("p", {}, `${label} was trained on other rules, and may be weaker here.`)),
      ...absent.map((agent) => absence(agent, options, wanted.includes(agent.id))),
    );
  }

  function fit() {
    const family = presets.filter((preset) => familyOf(preset) === fields.family.value);
    const preset = family.find(({ players }) => players === Number(fields.players.value)) ?? family[0];
    const watch = fields.mode.value === "watch";
    const before = presets.find(({ id }) => id === form.dataset.preset) ?? preset;
    if (Number(fields.target.value) === before.target_score) fields.target.value = preset.target_score;
    form.dataset.preset = preset.id;
    for (const input of fields.players) {
      input.disabled = !family.some(({ players }) => players === Number(input.value));
    }
    fields.players.value = preset.players;
    $("about").textContent = games[preset.id].about;
    const rows = labels.slice(0, preset.players - (watch ? 0 : 1)).map((label, index) => {
      const partner = preset.teams && index === (watch ? 2 : 1);
      return botRow(label, agents, preset, bots[index], partner);
    });
    $("bots").replaceChildren(...rows);
    $("deal").textContent = watch ? "Watch" : "Play";
    $("daily").disabled = watch;
    explainAbsences();
  }

  const families = [...new Set(presets.map(familyOf))];
  const counts = [...new Set(presets.map((preset) => preset.players))].sort();
  $("families").replaceChildren(...families.map((name) => radio("family", name, name)));
  $("counts").replaceChildren(...counts.map((count) => radio("players", count, count)));

  fields.family.value = familyOf(first);
  fields.players.value = first.players;
  fields.target.value = first.id === settings.preset ? settings.target : first.target_score;
  fields.mode.value = settings.watch ? "watch" : "play";
  form.onsubmit = (event) => submit(event, agents);
  form.onchange = ({ target }) => {
    if (target.type === "radio") fit();
    if (target.name !== "bot") return;
    bots[[...$("bots").children].indexOf(target.parentElement)] = target.value;
    explainAbsences();
  };
  fit();
}
