// Asks who won a round on the analysis board, and how many points, since the other hands are unknown.

import { $, h } from "./dom.js";
import { keepBoard, newMatch, replaceRound, showBoard } from "./notebook.js";
import { dismiss, notify } from "./notice.js";
import { plural, scoreList, seatNames, sideNames } from "./words.js";

const TIE = "tie";
const form = $("outcome");

/** Return the next round's opener, or null if the best tile dealt decides. */
function nextOpener({ opening, players }, opener, winner) {
  if (opening === "rotate") return (opener + 1) % players;
  return opening === "winner" ? winner : null;
}

/** Show the form. `place.ending` is the ending of the round `place.entered`, with the sides' `scores`. */
export function tallyRound({ presets }, place) {
  const { entered, ending } = place;
  const game = presets.find(({ id }) => id === entered?.preset);
  if (!game || !ending) return showBoard({ screen: "analysis", entered });
  const fields = form.elements;
  const [seats, sides] = [seatNames(game), sideNames(game)];

  function outcome() {
    const winner = ["", TIE].includes(fields.winner.value) ? null : Number(fields.winner.value);
    const side = winner === null ? null : winner % sides.length;
    const scores = ending.scores.map((score, each) => score + (each === side ? Number(fields.points.value) : 0));
    return { winner, scores, champion: scores[side] >= entered.target && sides[side] };
  }

  /** Say what is wrong with the points, if anything. */
  function mistake() {
    if (fields.winner.value === TIE || !(fields.points.valueAsNumber > ending.most)) return "";
    return `The tiles that are left cannot score ${fields.points.value}. Check the points.`;
  }

  function refresh() {
    const { scores, champion } = outcome();
    const standing = scoreList(sides.map((name, side) => [name, scores[side]]));
    dismiss();
    fields.points.disabled = fields.winner.value === TIE;
    $("tallied").textContent = mistake() || `New scores. ${standing}.${champion ? ` ${champion} won the match.` : ""}`;
    $("go-on").textContent = champion && !mistake() ? "End the match" : "Next round";
    keepBoard({ ...place, winner: fields.winner.value, points: fields.points.value });
  }

  function goOn(event) {
    event.preventDefault();
    const { winner, scores, champion } = outcome();
    const fresh = newMatch(entered);
    if (mistake()) return notify(mistake());
    if (champion) {
      const ends = `${champion} won the match with these points. If they are wrong, correct them.`;
      return notify(ends, () => replaceRound(fresh), "New match", { focus: false });
    }
    const next = {
      round: entered.round + 1,
      scores,
      opener: nextOpener(game, entered.opener, winner),
      leader: winner ?? entered.leader ?? (entered.round ? null : 0),
      after_tie: winner === null,
    };
    return replaceRound({ ...fresh, entered: { ...fresh.entered, ...next } });
  }

  const blocked = ending.winner === null;
  const choices = [["", "Choose…"], ...seats.entries(), ...(game.blocked_tie === "no-score" ? [[TIE, "Nobody: a tie"]] : [])];
  const how = blocked ? "is blocked" : `went to ${seats[ending.winner].replace("You", "you")}`;
  $("ended").textContent = `Round ${entered.round + 1} ${how}.`;
  $("own-pips").textContent = `${ending.pips ? `You hold ${plural(ending.pips, "pip")}. ` : ""}Count the pips left in the hands, and enter the points that the winner gets for them.`;
  fields.winner.replaceChildren(...choices.map(([value, name]) => h("option", { value }, name)));
  fields.winner.value = ending.winner ?? place.winner ?? "";
  fields.winner.disabled = !blocked;
  fields.points.value = place.points ?? "";
  form.oninput = refresh;
  form.onsubmit = goOn;
  $("to-moves").onclick = () => showBoard({ screen: "analysis", entered });
  refresh();
  return (blocked ? fields.winner : fields.points).focus();
}
