// Chooses and deals out a run's faults.
import { setTimeout as delay } from "node:timers/promises";
import { LEASE_MS } from "../../services/captain/leases.ts";
import { killEverything, pidOf, signal } from "../harness/crashes.ts";

/**
 * Faults are paced by the fleet's progress, since by the clock they would keep every mission at its beginning. A step is one
 * decision of a Captain. These are the least steps between two faults of each lane.
 */
const RESTS = {
  "kill captain": 8,
  "kill pod": 50,
  "kill council": 50,
  "kill operator": 80,
  "kill slack": 70,
  "kill gateway": 120,
  "pause captain": 70,
  "pause another": 120,
  repeat: 30,
  lose: 35,
  slack: 35,
  github: 20,
  agent: 80,
  "slack event": 100,
  nats: 130,
  redis: 170,
  everything: 900,
};
/** A point is passed over for further steps each time that it, or one of its kind, has had the fault. So rare ones get their turn. */
const PATIENCE = { point: 15, kind: 8, most: 70 };
/** Fleet gives an agent up after its fourth crash in a row, which is no fault of recovery. */
const KILLS_PER_AGENT = 2;

const SLACK_FAULTS = { 429: 429, 500: 500, "500 after effect": "late-500", "cut after effect": "reset", "timeout after effect": "timeout" };
const GITHUB_FAULTS = {
  429: { status: 429, headers: { "retry-after": "1" } },
  500: { status: 500 },
  "500 after effect": { status: 500, afterEffect: true },
  "cut after effect": { drop: true, afterEffect: true },
};

/** What the runs of a campaign have seen and done. */
export class Tally {
  /** Every point that was passed, by its key. */
  points = new Map();
  /** `{fault, point}`. */
  faults = [];
  /** By lane, and then by point or by kind of point. */
  #hits = new Map(Object.keys(RESTS).map((lane) => [lane, { points: new Map(), kinds: new Map() }]));

  /** How many steps a lane waits for a rarer point before it takes this one. */
  patience(lane, point) {
    const { points, kinds } = this.#hits.get(lane);
    kinds.set(kindOf(point), kinds.get(kindOf(point)) ?? 0);
    const lead = kinds.get(kindOf(point)) - Math.min(...kinds.values());
    return (
      Math.min(lead * PATIENCE.kind, PATIENCE.most / 2) + Math.min((points.get(keyOf(point)) ?? 0) * PATIENCE.point, PATIENCE.most / 2)
    );
  }

  hit(lane, point) {
    const { points, kinds } = this.#hits.get(lane);
    points.set(keyOf(point), (points.get(keyOf(point)) ?? 0) + 1);
    kinds.set(kindOf(point), kinds.get(kindOf(point)) + 1);
  }
}

const kindOf = ({ phase, kind }) => `${phase} ${kind}`;
export const keyOf = ({ service, phase, kind, name }) => `${service} ${phase} ${kind} ${name}`;

export class Saboteur {
  dealt = 0;
  lastDealtAt = Date.now();
  /** One line for each fault. */
  diary = [];
  #steps = 0;
  #restsUntil = new Map();
  #harmed = new Set();
  #agentKills = new Map();
  #underWay = new Set();
  #restarting = false;

  /** `stage` is a run's `{fleet, slack, github, people}`. */
  constructor(
    private stage,
    private random,
    private count,
    private tally,
  ) {
    for (const [lane, rest] of Object.entries(RESTS)) this.#restsUntil.set(lane, rest * random.next());
  }

  get done() {
    return this.dealt >= this.count;
  }

  /** Resolves when every pause and restart is over. */
  settled() {
    return Promise.all(this.#underWay);
  }

  /** Decides what happens to a process that waits at a point. */
  at(point) {
    const { service, pid, kind, phase, accepts } = point;
    this.tally.points.set(keyOf(point), point);
    if (service === "captain" && kind === "ledger append" && phase === "after") this.#steps++;
    if (this.done || this.#restarting || this.#harmed.has(pid)) return undefined;
    const due = (lane) => this.#isDue(lane, point);

    if (service === "captain" && this.#isFenced(point) && due("pause captain"))
      return this.#pause(point, LEASE_MS + 2500, "pause a Captain past its lease");
    if (due(`kill ${service}`)) return this.#kill(point);
    if (kind === "Slack call" && phase === "before" && due("slack")) return this.#spoilSlack(point);
    if (kind === "GitHub call" && phase === "before" && due("github")) return this.#spoilGitHub(point);
    if (accepts && due(accepts)) {
      this.#record(accepts === "repeat" ? "repeat a message" : "lose an answer", point);
      return accepts;
    }
    if (service !== "captain" && due("pause another")) return this.#pause(point, this.random.between(1000, 6000), "pause another service");
    for (const server of ["nats", "redis", "everything"]) if (due(server)) return this.#harmServer(server, point);
    if (this.stage.people.lastCard && this.#isDue("slack event")) this.#repeatSlack();
    return undefined;
  }

  async atAgentStep(turn) {
    const key = `${turn.mission} ${turn.name}`;
    const kills = this.#agentKills.get(key) ?? 0;
    if (this.done || kills >= KILLS_PER_AGENT || !this.#isDue("agent")) return;
    this.#agentKills.set(key, kills + 1);
    this.#record("kill an agent", undefined, key);
    await turn.sh("kill -9 $PPID");
  }

  #isFenced({ kind, name, phase }) {
    return (
      phase === "before" && (kind === "git push" || name === "update-ref" || kind === "ledger append" || /^(PUT|POST|PATCH)/.test(name))
    );
  }

  #isDue(lane, point) {
    const waited = this.#steps - this.#restsUntil.get(lane);
    if (waited < (point ? this.tally.patience(lane, point) : 0) || this.random.next() < 0.3) return false;
    this.#restsUntil.set(lane, this.#steps + RESTS[lane]);
    if (point) this.tally.hit(lane, point);
    return true;
  }

  #record(fault, point, detail = "") {
    this.dealt++;
    this.lastDealtAt = Date.now();
    this.tally.faults.push({ fault, point });
    this.diary.push(`${Date.now()} ${fault} ${point ? `at ${keyOf(point)} (pid ${point.pid})` : detail}`);
  }

  #inBackground(work) {
    this.#underWay.add(work);
  }

  #kill(point) {
    this.#harmed.add(point.pid);
    // Killing the whole group a moment into a git command leaves whatever locks that held.
    const during = point.phase === "before" && /git/.test(point.kind) && this.random.next() < 0.5;
    this.#record(`kill ${point.service}`, { ...point, during });
    if (during) this.#inBackground(delay(this.random.between(3, 30)).then(() => signal(-point.pid, "SIGKILL")));
    else signal(point.pid, "SIGKILL");
  }

  #pause(point, ms, fault) {
    this.#record(fault, point);
    this.#harmed.add(point.pid);
    signal(point.pid, "SIGSTOP");
    this.#inBackground(delay(ms).then(() => (signal(point.pid, "SIGCONT"), this.#harmed.delete(point.pid))));
  }

  #spoilSlack(point) {
    const fault = this.random.pick(Object.keys(SLACK_FAULTS));
    this.#record(`Slack ${fault}`, point);
    this.stage.slack.inject(point.name, SLACK_FAULTS[fault]);
  }

  #spoilGitHub(point) {
    const fault = this.random.pick(Object.keys(GITHUB_FAULTS));
    this.#record(`GitHub ${fault}`, point);
    const [method, route] = point.name.split(" ");
    this.stage.github.fail(new RegExp(`^${method} /repos/[^/]+/[^/]+${route.replaceAll("*", "\\w+")}$`), GITHUB_FAULTS[fault]);
  }

  #repeatSlack() {
    const { slack, people } = this.stage;
    if (slack.delivery.connections === 0) return;
    const isClick = this.random.next() < 0.5;
    this.#record("repeat a Slack event or click", undefined, isClick ? "click" : "event");
    const sent = isClick ? slack.click({ on: people.lastCard, button: "Approve" }) : slack.delivery.once("events_api", people.lastEvent, 1);
    // Like the first, it may go unanswered.
    this.#inBackground(sent.catch(() => {}));
  }

  #harmServer(server, point) {
    const { fleet } = this.stage;
    if (server === "everything") {
      this.#record("kill everything", point);
      this.#restarting = true;
      return this.#inBackground(
        killEverything(fleet)
          .then(() => fleet.up())
          .finally(() => (this.#restarting = false)),
      );
    }
    const pid = pidOf(fleet, server);
    if (!pid || this.#harmed.has(pid)) return undefined;
    if (this.random.next() < 0.25) return this.#pause({ ...point, pid }, this.random.between(1000, 6000), `pause ${server}`);
    this.#record(`kill ${server}`, point);
    signal(pid, "SIGKILL");
  }
}
