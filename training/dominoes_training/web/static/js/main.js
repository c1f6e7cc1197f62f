// Starts the page, by registering its screens and setting up what they share.

import { analyseRound } from "./analysis.js";
import { get, holdTo, signIn } from "./api.js";
import { $ } from "./dom.js";
import { enterRound } from "./entry.js";
import { BOARD, resumeBoard } from "./notebook.js";
import { complain, notify } from "./notice.js";
import { playMatch } from "./play.js";
import { ignoreDoubledPresses } from "./presses.js";
import { bindOpening } from "./records.js";
import { replayMatch } from "./replay.js";
import { retryChoice } from "./retry.js";
import { reviewMatch } from "./review.js";
import { addScreen, go, openScreens, START, stayAt } from "./screens.js";
import { buildSetup } from "./setup.js";
import { showStart } from "./start.js";
import { tallyRound } from "./tally.js";

async function boot() {
  let options;
  try {
    options = await get("options");
  } catch (error) {
    return complain(error, boot);
  }
  holdTo(options.edition);
  buildSetup(options);
  bindOpening(options);
  addScreen("start", "start", showStart);
  addScreen("play", "table", playMatch);
  addScreen("replay", "table", (...visit) => replayMatch(options, ...visit));
  addScreen("review", "report", reviewMatch);
  addScreen("retry", "table", retryChoice);
  addScreen("entry", "entry", (...visit) => enterRound(options, ...visit));
  addScreen("analysis", "table", (...visit) => analyseRound(options, ...visit));
  addScreen("tally", "tally", (...visit) => tallyRound(options, ...visit));
  addScreen("board", "entry", resumeBoard);
  const { outdated, ...place } = history.state ?? {};
  stayAt(place);
  openScreens();
  if (outdated) notify(`${outdated} This page has been reloaded to show them.`);
}

for (const button of document.querySelectorAll(".menu")) button.onclick = () => go(START);
$("analyse").onclick = () => go(BOARD);
ignoreDoubledPresses();
signIn().then(boot);
