import { once } from "node:events";
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { Turn } from "./turn.ts";
import { WAIT_MS } from "./wait.ts";

const AGENT = fileURLToPath(new URL("puppet-agent.mjs", import.meta.url));

const matches = (who, turn) => Object.entries(who).every(([key, value]) => value === undefined || turn[key] === value);
const mentions = (text, pattern) => (typeof pattern === "string" ? text.includes(pattern) : pattern.test(text));

/** The turns of one agent, or of all that fit a description such as `{role: "pod"}`. */
export class Puppet {
  constructor(
    private puppets,
    private who,
  ) {}

  /** Its next turn. With a text or pattern, turns whose prompt lacks it are ended and passed over. */
  async turn(pattern) {
    for (;;) {
      const turn = await this.puppets.next(this.who, pattern);
      if (pattern === undefined || mentions(turn.prompt, pattern)) return turn;
      await turn.end();
    }
  }

  /** Every prompt that it has had so far. */
  get prompts() {
    return this.puppets.all.filter((turn) => matches(this.who, turn)).map(({ prompt }) => prompt);
  }

  /** Answers each turn with `answer(turn)`, and then ends it. Gives the function that stops this. */
  auto(answer = () => {}) {
    return this.puppets.auto(this.who, answer);
  }
}

/** Where puppet agents connect to, once per turn. */
export class Puppets {
  all = [];
  /** What automatic answers threw. */
  errors = [];
  #unclaimed = [];
  #waiters = [];
  #answerers = [];
  #sockets = new Set();
  #server = createServer({ noDelay: true }, (socket) => {
    let turn;
    this.#sockets.add(socket.on("error", () => {}));
    createInterface({ input: socket })
      .on("error", () => {})
      .on("line", (line) => {
        if (turn) return turn.receive(JSON.parse(line));
        this.all.push((turn = new Turn(socket, JSON.parse(line))));
        this.#offer(turn);
      });
  });

  async listen() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
  }

  /** An entry for `agents` in fleet.yaml. Flags: `--logged-out`, and `--forgetful` for one without `session/load`. */
  agent(...flags) {
    return { command: process.execPath, args: [AGENT, String(this.#server.address().port), ...flags] };
  }

  #offer(turn) {
    const waiter = this.#waiters.find(({ who }) => matches(who, turn));
    const answerer = this.#answerers.findLast(({ who }) => matches(who, turn));
    if (waiter) waiter.settle(turn);
    else if (answerer) void this.#answer(turn, answerer.answer);
    else this.#unclaimed.push(turn);
  }

  async #answer(turn, answer) {
    try {
      await answer(turn);
      if (turn.open) await turn.end();
    } catch (error) {
      if (turn.open) this.errors.push(error);
    }
  }

  /** Open turns that no test has taken. */
  waiting(who) {
    return this.#unclaimed.filter((turn) => turn.open && matches(who, turn));
  }

  async next(who, pattern) {
    const [ready] = this.waiting(who);
    if (ready) return this.#unclaimed.splice(this.#unclaimed.indexOf(ready), 1)[0];
    const late = new Error(`No turn came for ${JSON.stringify(who)}${pattern ? ` with ${pattern}` : ""}.`);
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => waiter.settle(), WAIT_MS);
      const waiter = {
        who,
        settle: (turn) => {
          clearTimeout(timer);
          this.#waiters.splice(this.#waiters.indexOf(waiter), 1);
          if (turn) resolve(turn);
          else reject(late);
        },
      };
      this.#waiters.push(waiter);
    });
  }

  auto(who, answer) {
    const answerer = { who, answer };
    this.#answerers.push(answerer);
    for (const turn of this.#unclaimed.splice(0)) if (turn.open) this.#offer(turn);
    return () => void (this.#answerers = this.#answerers.filter((each) => each !== answerer));
  }

  /** Ends a mission's open turns, and its later ones as they come, so that they hold none of the host's agent slots. */
  async release(mission) {
    const taken = this.all.filter((turn) => turn.open && turn.mission === mission && !this.#unclaimed.includes(turn));
    this.auto({ mission }, () => {});
    await Promise.all(taken.map((turn) => turn.end()));
  }

  close() {
    for (const socket of this.#sockets) socket.destroy();
    this.#server.close();
  }
}
