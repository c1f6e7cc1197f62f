// A bot in JavaScript, which plays the tile with the most pips.
// From this folder: dominoes-rl evaluate "exec:node heaviest_bot.js"

const readline = require("node:readline");

function pips({ move }) {
  const [low, high] = move.match(/\d/g) ?? [0, 0]; // "3-5 left", or else "pass" or "draw"
  return Number(low) + Number(high);
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, legal } = JSON.parse(line);
  const heaviest = legal.reduce((best, each) => (pips(each) > pips(best) ? each : best));
  console.log(JSON.stringify({ id, action: heaviest.action }));
});
