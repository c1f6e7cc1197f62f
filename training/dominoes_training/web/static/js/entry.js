// The analysis board's first screen: the game, the scores and the tiles that the person was dealt.

import { post } from "./api.js";
import { $, h } from "./dom.js";
import { complain, notify } from "./notice.js";
import { saved } from "./saved.js";
import { go, stayAt } from "./screens.js";
import { shownTile, tileName } from "./tile.js";

const form = $("round");
const upTo = (count) => Array.from({ length: count }, (_, index) => index);
const seatName = (seat, { players }) => (seat === 0 ? "You" : players === 2 ? "Rival" : `Seat ${seat}`);
const sideNames = (game) => (game.teams ? ["Your side", "Their side"] : upTo(game.players).map((seat) => seatName(seat, game)));
const tilesOf = ({ max_pip }) => upTo(max_pip + 1).flatMap((low) => upTo(max_pip + 1 - low).map((more) => [low, low + more]));

const blank = (game) => ({ preset: game.id, target: game.target_score, opener: 0, round: 0, scores: [], tiles: [] });

/** The screen. `place.entered` is what the form last held, as the server takes it. */
export function enterRound({ presets, games }, place, signal) {
  const fields = form.elements;
  const gameOf = (id) => presets.find((preset) => preset.id === id);
  let game;

  function read() {
    const picked = [...$("dealt").querySelectorAll(":checked")];
    return {
      preset: game.id,
      target: Number(fields.target.value),
      opener: Number(fields.opener.value),
      round: fields.round.value - 1,
      scores: [...$("standing").querySelectorAll("input")].map(({ value }) => Number(value)),
      tiles: picked.map(({ value }) => value.split("-").map(Number)),
    };
  }

  function changed() {
    const entered = read();
    $("dealt-count").textContent = `The tiles that you were dealt: ${entered.tiles.length} of ${game.hand_size}`;
    stayAt({ screen: "entry", entered });
  }

  function fill({ preset, target, opener, round, scores, tiles }) {
    game = gameOf(preset);
    const held = tiles.map(tileName);
    const score = (name, side) =>
      h("label", { class: "field" }, name, h("input", { type: "number", min: 0, required: "", value: scores[side] ?? 0 }));
    const box = (tile) => {
      const name = tileName(tile);
      const input = h("input", { type: "checkbox", value: name, "aria-label": name, checked: held.includes(name) && "" });
      return h("label", {}, input, shownTile(tile));
    };
    fields.opener.replaceChildren(...upTo(game.players).map((seat) => h("option", { value: seat }, seatName(seat, game))));
    for (const [name, value] of Object.entries({ preset, target, opener, round: round + 1 })) fields[name].value = value;
    $("standing").replaceChildren(...sideNames(game).map(score));
    $("dealt").replaceChildren(...tilesOf(game).map(box));
    changed();
  }

  async function begin(event) {
    event.preventDefault();
    const entered = { ...read(), moves: [] };
    if (entered.tiles.length !== game.hand_size) {
      return notify(`Pick the ${game.hand_size} tiles that you were dealt. You have picked ${entered.tiles.length}.`);
    }
    const opened = (frame) => go({ screen: "analysis", entered }, { frame });
    return post("analysis/frame", entered, { signal }).then(opened, complain);
  }

  const offers = presets.map(({ id, players }) => h("option", { value: id }, `${games[id].title} for ${players}`));
  fields.preset.replaceChildren(...offers);
  form.onsubmit = begin;
  form.onchange = ({ target }) =>
    target === fields.preset ? fill({ ...blank(gameOf(target.value)), tiles: read().tiles }) : changed();
  const usual = presets.find(({ id }) => games[id].requested) ?? gameOf(saved().settings.preset) ?? presets[0];
  fill(gameOf(place.entered?.preset) ? place.entered : blank(usual));
}
