// Stores in this browser the totals, the last settings, and the matches that it has not seen end.

const KEY = "dominoes-table";
const VERSION = 1;
const REMEMBERED_MATCHES = 64; // the server keeps this many finished matches too

const blank = () => ({
  version: VERSION,
  totals: { matchesPlayed: 0, matchesWon: 0, roundsWon: 0, bestRound: 0 },
  settings: { preset: "classic-duel", target: 100, bots: [], watch: false, pace: "normal" },
  match: "", // the id of the newest unfinished match
  older: [], // the ids of the other unfinished matches
  counted: [], // [match id, last round counted], so that a reload counts no round twice
});

// This holds the data when storage is blocked, full, or has a newer version's data, which is left alone.
let unsaved = null;

/** Return `value` if it has the type of `model`, or else `model`. Objects are mended field by field. */
function mend(value, model) {
  if (Array.isArray(model)) return Array.isArray(value) ? value : model;
  if (typeof model === "number") return Number.isSafeInteger(value) && value >= 0 ? value : model;
  if (typeof model !== "object") return typeof value === typeof model ? value : model;
  return Object.fromEntries(Object.keys(model).map((key) => [key, mend(value?.[key], model[key])]));
}

/** Return the stored data. It is read afresh each time, since another tab may have changed it. */
export function saved() {
  if (unsaved) return unsaved;
  let stored;
  try {
    stored = mend(JSON.parse(localStorage.getItem(KEY)), blank());
  } catch {
    return blank();
  }
  return stored.version > VERSION ? (unsaved = blank()) : stored;
}

export const saving = () => saved() !== unsaved;

export function save(change) {
  const data = saved();
  change(data);
  try {
    if (!unsaved) localStorage.setItem(KEY, JSON.stringify(data));
  } catch {
    unsaved = data;
  }
}

/** Return the ids of the unfinished matches of all tabs, the newest first. */
export function unfinishedMatches() {
  const { match, older } = saved();
  return [match, ...older].filter((id) => id && typeof id === "string");
}

const keepMatches = ([match = "", ...older]) => save((data) => Object.assign(data, { match, older }));
const matchesBut = (id) => unfinishedMatches().filter((other) => other !== id);

export const keepMatch = (id) => keepMatches([id, ...matchesBut(id)]);
export const forgetMatch = (id) => keepMatches(matchesBut(id));

/** Store this tab's position in the replay of match `id`. It changes too often to go in the history. */
export function bookmark(id, position) {
  try {
    sessionStorage.setItem(`${KEY}/${id}`, position);
  } catch {
    // Without storage, a reload leads to the first position.
  }
}

export function bookmarked(id) {
  try {
    return Number(sessionStorage.getItem(`${KEY}/${id}`)) || 0;
  } catch {
    return 0;
  }
}

/** Add a finished round of the person's match to the totals, once. */
export function countRound({ id, round, result, seats }) {
  save((data) => {
    const { totals, counted } = data;
    if (counted.some((entry) => entry?.[0] === id && entry[1] >= round)) return;
    const others = counted.filter((entry) => entry?.[0] !== id);
    data.counted = [...others, [id, round]].slice(-REMEMBERED_MATCHES);
    const won = result.side === seats[0].side;
    if (won) {
      totals.roundsWon += 1;
      totals.bestRound = Math.max(totals.bestRound, result.points);
    }
    if (result.match) {
      totals.matchesPlayed += 1;
      totals.matchesWon += won ? 1 : 0;
    }
  });
}
