// Starting the page: the list of its screens, and what they all share.

import { analyseRound } from "./analysis.js";
import { get } from "./api.js";
import { $ } from "./dom.js";
import { enterRound } from "./entry.js";
import { complain } from "./notice.js";
import { playMatch } from "./play.js";
import { ignoreDoubledPresses } from "./presses.js";
import { bindOpening } from "./records.js";
import { replayMatch } from "./replay.js";
import { retryChoice } from "./retry.js";
import { reviewMatch } from "./review.js";
import { addScreen, go, openScreens, START } from "./screens.js";
import { buildSetup } from "./setup.js";
import { showStart } from "./start.js";

async function boot() {
  let options;
  try {
    options = await get("options");
  } catch (error) {
    return complain(error, boot);
  }
  buildSetup(options);
  bindOpening(options);
  addScreen("start", "start", (_, signal) => showStart(options, signal));
  addScreen("play", "table", playMatch);
  addScreen("replay", "table", (...visit) => replayMatch(options, ...visit));
  addScreen("review", "report", reviewMatch);
  addScreen("retry", "table", retryChoice);
  addScreen("entry", "entry", (...visit) => enterRound(options, ...visit));
  addScreen("analysis", "table", analyseRound);
  openScreens();
}

for (const button of document.querySelectorAll(".menu")) button.onclick = () => go(START);
$("analyse").onclick = () => go({ screen: "entry" });
ignoreDoubledPresses();
boot();
