// The start screen: choosing a game and its bots, and the person's totals.

import { $, h } from "./dom.js";
import { save, saved, saving } from "./saved.js";
import { avatar } from "./seats.js";
import { shownTile } from "./tile.js";

const TOTALS = {
  matchesPlayed: "Matches played",
  matchesWon: "Matches won",
  roundsWon: "Rounds won",
  bestRound: "Best round",
};
const FAN = [[1, 4], [2, 5], [6, 6], [3, 5], [1, 2]];
const DEFAULT_BOT = "smart";

const form = $("setup");

function radio(name, value, text) {
  return h("label", {}, h("input", { type: "radio", name, value }), h("span", {}, text));
}

function botRow(label, agents, preset, wanted, partner) {
  const offered = agents.filter((agent) => agent.presets.includes(preset.id));
  const options = offered.map(({ id, label: text, untrained }) =>
    h("option", { value: id }, untrained.includes(preset.id) ? `${text} (trained on other rules)` : text),
  );
  const select = h("select", { name: "bot", "aria-label": label }, options);
  select.value = offered.some((agent) => agent.id === wanted) ? wanted : DEFAULT_BOT;
  return h("label", {}, avatar(label), h("b", {}, label, partner && h("em", {}, "partner")), select);
}

/** The settings that the form shows. */
export function chosenSettings() {
  const data = new FormData(form);
  return {
    preset: form.dataset.preset,
    target: Number(data.get("target")),
    bots: data.getAll("bot"),
    watch: data.get("mode") === "watch",
  };
}

export function keepSettings(settings) {
  save((data) => Object.assign(data.settings, settings));
}

/** Build the form from the server's `options` and the last settings. */
export function buildStart({ presets, games, agents, labels }) {
  const { settings } = saved();
  const bots = [...settings.bots];
  const fields = form.elements;
  const familyOf = (preset) => games[preset.id].title;

  function fit() {
    const family = presets.filter((preset) => familyOf(preset) === fields.family.value);
    const preset = family.find(({ players }) => players === Number(fields.players.value)) ?? family[0];
    const watch = fields.mode.value === "watch";
    const before = presets.find(({ id }) => id === form.dataset.preset) ?? preset;
    if (before.target_score !== preset.target_score) fields.target.value = preset.target_score;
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
  }

  const families = [...new Set(presets.map(familyOf))];
  const counts = [...new Set(presets.map((preset) => preset.players))].sort();
  $("fan").replaceChildren(...FAN.map((tile) => shownTile(tile)));
  $("families").replaceChildren(...families.map((name) => radio("family", name, name)));
  $("counts").replaceChildren(...counts.map((count) => radio("players", count, count)));

  // Rules from the command line come before the last game played, unless it is one of them.
  const requested = presets.filter(({ id }) => games[id].requested);
  const candidates = requested.length ? requested : presets;
  const last = candidates.find(({ id }) => id === settings.preset) ?? candidates[0];
  fields.family.value = familyOf(last);
  fields.players.value = last.players;
  fields.target.value = last.id === settings.preset ? settings.target : last.target_score;
  fields.mode.value = settings.watch ? "watch" : "play";
  form.onchange = ({ target }) => {
    if (target.type === "radio") fit();
    else Object.assign(bots, chosenSettings().bots);
  };
  fit();
}

export function refreshStart() {
  const { totals, match } = saved();
  $("resume").hidden = !match;
  $("record-title").textContent = saving() ? "Your record" : "Your record (not saved)";
  const cells = Object.entries(TOTALS).map(([key, name]) =>
    h("div", {}, h("dt", {}, name), h("dd", { id: key }, totals[key])),
  );
  $("totals").replaceChildren(...cells);
}
