// A round of block dominoes, kept in JavaScript, in which `dominoes-rl serve` plays seat 1.
// Run it with: node own_game.js [AGENT]

const { spawn } = require("node:child_process");
const readline = require("node:readline");

const server = spawn("dominoes-rl", ["serve", process.argv[2] ?? "learned", "--rules", "block-2p"], {
  stdio: ["pipe", "pipe", "inherit"],
});
const answers = readline.createInterface({ input: server.stdout })[Symbol.asyncIterator]();

async function ask(question) {
  server.stdin.write(`${JSON.stringify(question)}\n`);
  const { value, done } = await answers.next();
  const answer = done ? { error: "The server has ended." } : JSON.parse(value);
  if (answer.error) throw new Error(answer.error);
  return answer.move;
}

function deal() {
  const set = [];
  for (let high = 0; high <= 6; high++) for (let low = 0; low <= high; low++) set.push([low, high]);
  const take = () => set.splice(Math.floor(Math.random() * set.length), 1)[0];
  return [Array.from({ length: 7 }, take), Array.from({ length: 7 }, take)];
}

function firstThatFits(hand, ends) {
  for (const [end, number] of Object.entries(ends)) {
    const tile = hand.find((each) => each.includes(number));
    if (tile) return `${tile.join("-")} ${end}`;
  }
  return "pass";
}

async function playRound() {
  // The winner of the round before leads any tile. Here that is seat 0.
  const hands = deal();
  const lead = hands[0].pop();
  const moves = [lead.join("-")];
  const ends = { left: lead[0], right: lead[1] }; // the lower half lies on the left
  const blocked = () => moves.at(-1) === "pass" && moves.at(-2) === "pass";
  console.log(`seat 0: ${moves[0]}`);

  for (let seat = 1; hands.every((hand) => hand.length) && !blocked(); seat = 1 - seat) {
    const hand = hands[seat];
    const position = { id: moves.length, rules: "block-2p", round: 1, opener: 0, seat, hand, moves };
    const move = seat === 1 ? await ask(position) : firstThatFits(hand, ends);
    console.log(`seat ${seat}: ${move}`);
    moves.push(move);
    if (move === "pass") continue;
    const [name, end] = move.split(" ");
    const [[low, high]] = hand.splice(hand.findIndex((tile) => tile.join("-") === name), 1);
    ends[end] = low + high - ends[end];
  }
  console.log(blocked() ? "The round is blocked." : `Seat ${hands[0].length ? 1 : 0} is out.`);
}

playRound().finally(() => server.stdin.end());
