// The start screen, apart from its form: unfinished matches and the person's totals.

import { get, matchPath } from "./api.js";
import { $, h } from "./dom.js";
import { forgetMatch, saved, saving, unfinishedMatches } from "./saved.js";
import { go } from "./screens.js";
import { shownTile } from "./tile.js";

const TOTALS = {
  matchesPlayed: "Matches played",
  matchesWon: "Matches won",
  roundsWon: "Rounds won",
  bestRound: "Best round",
};
const FAN = [[1, 4], [2, 5], [6, 6], [3, 5], [1, 2]];

/** Such as "Daily Classic, round 2: You 14, Nova 0". */
function describe({ setup, round, seats }, games) {
  const game = [setup?.daily && "Daily", games[setup?.preset]?.title ?? "Match"].filter(Boolean).join(" ");
  return `${game}, round ${round}: ${seats.map(({ label, score }) => `${label}\u00a0${score}`).join(", ")}`;
}

/** The row of one unfinished match. It goes if the server no longer has that match. */
function unfinished(id, games, signal) {
  const about = h("p", { class: "small" }, "An unfinished match");
  const resume = h("button", { class: "primary" }, "Resume");
  const discard = h("button", {}, "Discard");
  const row = h("li", {}, about, resume, discard);
  const drop = () => {
    forgetMatch(id);
    row.remove();
  };
  resume.onclick = () => go({ screen: "play", id });
  discard.onclick = () => confirm(`Discard this match?\n${about.textContent}`) && drop();
  get(matchPath(id), { signal }).then(
    (frame) => (about.textContent = describe(frame, games)),
    (error) => error.status === 404 && drop(),
  );
  return row;
}

export function showStart({ games }, signal) {
  function draw() {
    const { totals } = saved();
    $("unfinished").replaceChildren(...unfinishedMatches().map((id) => unfinished(id, games, signal)));
    $("record-title").textContent = saving() ? "Your record" : "Your record (not saved)";
    const cells = Object.entries(TOTALS).map(([key, name]) =>
      h("div", {}, h("dt", {}, name), h("dd", { id: key }, totals[key])),
    );
    $("totals").replaceChildren(...cells);
  }
  $("fan").replaceChildren(...FAN.map((tile) => shownTile(tile)));
  addEventListener("storage", draw, { signal }); // another tab has played
  draw();
}
