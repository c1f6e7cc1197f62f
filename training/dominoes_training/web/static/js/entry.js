// Runs the analysis board's first screen, a form for the game, the scores and the person's dealt tiles.
// They can be corrected in mid-round, as can the drawn tiles, so the form carries the moves along.

import { post } from "./api.js";
import { $, h } from "./dom.js";
import { keepBoard, newMatch, replaceRound, roundPutAway, showBoard } from "./notebook.js";
import { complain, notify } from "./notice.js";
import { saved } from "./saved.js";
import { shownTile, tileName } from "./tile.js";
import { plural, seatNames, sideNames } from "./words.js";

const form = $("round");
const upTo = (count) => Array.from({ length: count }, (_, index) => index);
const tilesOf = ({ max_pip }) => upTo(max_pip + 1).flatMap((low) => upTo(max_pip + 1 - low).map((more) => [low, low + more]));
const tileOf = (name) => name.split("-").map(Number);
const firstOpening = (game) => game.first_opening ?? "best-tile";
const numberIn = ({ value }) => (value === "" ? null : Number(value));
const list = (value) => (Array.isArray(value) ? value : []);

/** Return the form's values. They include any that the chosen game does not use, such as a third score. */
function draftOf(game, { tiles, scores, moves, ...given } = {}) {
  const blank = { target: game.target_score, first_opening: firstOpening(game), opener: 0, round: 0, leader: null, after_tie: false };
  const fields = Object.entries(blank).map(([name, value]) => [name, given[name] === undefined ? value : given[name]]);
  return { ...Object.fromEntries(fields), preset: game.id, tiles: list(tiles), scores: list(scores), moves: list(moves) };
}

/** Show the form. `place.entered` is what it last held, and `place.drawn` has the tiles drawn since the deal. */
export function enterRound({ presets, games }, place, signal, extras) {
  const fields = form.elements;
  const gameOf = (id) => presets.find((preset) => preset.id === id);
  const usual = presets.find(({ id }) => games[id].requested) ?? gameOf(saved().settings.preset) ?? presets[0];
  let game = gameOf(place.entered?.preset) ?? usual;
  let draft = draftOf(game, place.entered);
  let drawn = list(place.drawn);
  const names = list(place.names); // the names of the moves
  let implied = Boolean(place.implied); // whether the round's number was inferred from the scores
  let laterRound = 1; // the round that points imply

  const later = () => draft.round > 0;
  const ties = () => game.blocked_tie === "no-score";
  const tied = () => later() && ties() && draft.after_tie;
  const dealt = () => draft.tiles.filter((tile) => Math.max(...tile) <= game.max_pip);
  const scores = () => sideNames(game).map((_, side) => draft.scores[side] ?? 0);
  const scored = () => scores().some(Boolean);

  /** Return the round as the server takes it. */
  const request = () => ({
    ...draft,
    tiles: [...dealt(), ...drawn],
    scores: scores(),
    leader: later() && draft.leader < game.players ? draft.leader : null,
    after_tie: tied(),
  });

  function refresh() {
    const { length } = draft.moves;
    $("dealt-count").textContent = `The tiles that you were dealt: ${dealt().length} of ${game.hand_size}`;
    $("implied").hidden = !implied;
    $("implied").textContent = `${scored() ? "Somebody" : "Nobody"} has points, so this is now round ${draft.round + 1}. Change “Round” if that is wrong.`;
    fields.first_opening.parentElement.hidden = later();
    fields.leader.parentElement.hidden = !later();
    fields.after_tie.parentElement.hidden = !later() || !ties();
    $("begin").textContent = length ? `Back to the ${plural(length, "move")}` : "Enter the moves";
    $("kept-moves").textContent = names.slice(0, length).map((name, index) => `${index + 1}.\u00a0${name}`).join(", ");
    $("drop-moves").hidden = !length;
    $("last-round").hidden = !roundPutAway() || length > 0;
    keepBoard({ screen: "entry", entered: draft, drawn, names, implied });
  }

  function fill() {
    const held = draft.tiles.map(tileName);
    const seats = (none) => [h("option", { value: "" }, none), ...seatNames(game).map((name, seat) => h("option", { value: seat }, name))];
    const score = (name, side) => {
      const input = h("input", { name: "score", type: "number", min: 0, required: "", value: scores()[side], "data-side": side });
      return h("label", { class: "field" }, name, input);
    };
    const box = (tile) => {
      const name = tileName(tile);
      const input = h("input", { name: "tile", type: "checkbox", value: name, "aria-label": name, checked: held.includes(name) && "" });
      return h("label", {}, input, shownTile(tile));
    };
    const draw = (tile, index) => {
      const options = tilesOf(game).map(tileName).map((name) => h("option", { selected: name === tileName(tile) && "" }, name));
      return h("label", { class: "field" }, `Draw ${index + 1}`, h("select", { name: "drawn", "data-index": index }, options));
    };
    fields.opener.replaceChildren(...seats("Choose…"));
    fields.leader.replaceChildren(...seats("Not known"));
    for (const name of ["opener", "leader"]) fields[name].value = draft[name] < game.players ? (draft[name] ?? "") : "";
    for (const name of ["preset", "target", "first_opening"]) fields[name].value = draft[name] ?? "";
    fields.round.value = draft.round + 1;
    fields.after_tie.checked = draft.after_tie;
    $("standing").replaceChildren(...sideNames(game).map(score));
    $("dealt").replaceChildren(...tilesOf(game).map(box));
    $("drawn").replaceChildren(...drawn.map(draw));
    refresh();
  }

  /** Switch the game. Settings that were at the old game's default take the new game's default. */
  function changeGame(next) {
    if (draft.target === game.target_score) draft.target = next.target_score;
    if (draft.first_opening === firstOpening(game)) draft.first_opening = firstOpening(next);
    [game, draft.preset] = [next, next.id];
    fill();
  }

  /** Set a score. Points imply a later round, and no points the first, until the person says otherwise. */
  function changeScore(input) {
    draft.scores[input.dataset.side] = numberIn(input) ?? 0;
    if (scored() === later() || tied()) return;
    laterRound = draft.round || laterRound; // retyping a score must not lose the round's number
    [draft.round, implied] = [scored() ? laterRound : 0, true];
    fields.round.value = draft.round + 1;
  }

  function changeTile({ value, checked }) {
    const others = draft.tiles.filter((tile) => tileName(tile) !== value);
    draft.tiles = checked ? [...others, tileOf(value)] : others;
  }

  function changed({ target: field }) {
    const changes = {
      preset: () => changeGame(gameOf(field.value)),
      score: () => changeScore(field),
      tile: () => changeTile(field),
      drawn: () => (drawn[field.dataset.index] = tileOf(field.value)),
      round: () => ([draft.round, implied] = [Math.max(field.value - 1, 0), false]),
      after_tie: () => (draft.after_tie = field.checked),
      first_opening: () => (draft.first_opening = field.value),
    };
    if (field.name in changes) changes[field.name]();
    else draft[field.name] = numberIn(field);
    refresh();
  }

  function keepOnly({ moves, tiles }) {
    draft.moves = draft.moves.slice(0, moves);
    drawn = drawn.slice(0, tiles - game.hand_size);
    fill();
  }

  /** Show a refusal. If a correction made a move impossible, offer to drop the moves from there on. */
  function refused(error) {
    const sound = error.details?.sound;
    if (!sound) return complain(error);
    const shorten = () => {
      keepOnly(sound);
      form.requestSubmit();
    };
    return notify(error.message, shorten, `Delete the moves from ${sound.moves + 1} on`, { focus: false });
  }

  async function begin() {
    if (dealt().length !== game.hand_size) {
      return notify(`Pick the ${game.hand_size} tiles that you were dealt. You have picked ${dealt().length}.`);
    }
    const entered = request();
    try {
      const frame = await post("analysis/frame", entered, { signal });
      // The form may have been changed while the server answered.
      if (JSON.stringify(request()) !== JSON.stringify(entered)) return form.requestSubmit();
      return showBoard({ screen: "analysis", entered }, { frame });
    } catch (error) {
      return refused(error);
    }
  }

  const offers = presets.map(({ id, players }) => h("option", { value: id }, `${games[id].title} for ${players}`));
  fields.preset.replaceChildren(...offers);
  form.oninput = changed;
  form.onsubmit = (event) => {
    event.preventDefault();
    begin();
  };
  $("drop-moves").onclick = () => confirm("Delete this round's moves?") && keepOnly({ moves: 0, tiles: game.hand_size });
  $("new-match").onclick = () => confirm("Clear the scores, the tiles and the moves?") && replaceRound(newMatch(draft));
  $("last-round").onclick = () => replaceRound(roundPutAway());
  fill();
  if (place.entered && !gameOf(place.entered.preset)) {
    notify("The table no longer offers the game of this round. Choose another game, or restart the table with “--rules” and that game's file.");
  } else if (extras.refusal) refused(extras.refusal);
}
