// Shows one choice of a reviewed match as its seat saw it, either with the answer or to try again.

import { showMoves } from "./advice.js";
import { get, matchPath } from "./api.js";
import { bindChoosing } from "./choosing.js";
import { $ } from "./dom.js";
import { bindKeys } from "./keys.js";
import { complain } from "./notice.js";
import { bindActions, clearScene, drawScene, say, showActions } from "./scene.js";
import { giveUp, stayAt } from "./screens.js";
import { lossOf, moveName } from "./words.js";

function verdict(option, best, name) {
  if (!option.loss) return option === best ? "the best move" : `as good as ${name(best)}`;
  const cost = `${lossOf(option)} percentage points behind ${name(best)}`;
  return option.label ? `${option.label === "inaccuracy" ? "an" : "a"} ${option.label}, ${cost}` : `${cost}, which is ${option.loss > 2 * option.loss_stderr ? "slight" : "too close to call"}`;
}

/** Show choice number `place.choice` of the match `place.id`. */
export function retryChoice(place, signal) {
  const chooser = bindChoosing((move) => answer(move), signal);
  let frame;

  function draw(shown, extras) {
    const answered = !shown.legal.length;
    stayAt({ ...place, answered });
    drawScene(shown, () => {
      $("table").dataset.state = answered ? "answered" : "trying";
      showActions([answered ? "retry" : "answer", "leave"]);
      extras?.();
    });
    chooser.offer(shown);
  }

  const ask = () => frame && draw({ ...frame, asks: "Find the best move." });

  /** Show the advice, with the verdict on `tried` or else on the move that was made in the match. */
  function answer(tried) {
    if (!frame) return;
    const { options } = frame.advice;
    const move = tried ?? frame.next;
    const option = options.find(({ same }) => same.includes(move.action));
    const name = (each) => moveName(each, !frame.line.length);
    const past = `${frame.seats[0].label} played ${name(frame.next)} in the match`;
    draw({ ...frame, legal: [] }, () => {
      const words = verdict(option, options[0], name);
      if (tried) say(`${past}.`, `Your ${name(tried)} is ${words}.`);
      else say(`${past}:`, `${words}.`);
      showMoves("Chance of winning the match", frame, options, option.action, tried ? "tried" : "played");
    });
  }

  async function load() {
    try {
      frame = await get(`${matchPath(place.id)}/choices/${place.choice}`, { signal });
    } catch (error) {
      return error.status >= 400 && error.status < 500 ? giveUp(error) : complain(error, load);
    }
    return place.answered ? answer() : ask();
  }

  clearScene();
  // This screen is reached only from a review, so going back returns there.
  bindActions({ answer, retry: ask, leave: () => history.back() }, signal);
  bindKeys({ a: () => answer(), t: () => void ask() }, signal);
  load();
}
