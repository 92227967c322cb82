// The people of a campaign. They ask, approve and follow up, in Slack or through the gateway. They repeat what was not
// acknowledged, and nothing else: a mission that needs a push to go on never finishes.
import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { BOT, buttonsOf, LEAD } from "../harness/slack.ts";
import { AMEND, STACK } from "./crew.ts";

const LOOK_MS = 400;

export class People {
  #count = 0;
  #abandoned = false;

  constructor(
    private fleet,
    private slack,
    private promises,
  ) {}

  /** Ends every story that is still waiting. */
  abandon() {
    this.#abandoned = true;
  }

  /** One mission from the request to its archive. `plot` is `plain`, `amended`, `stacked`, or `unreviewed` to stop at the seal. */
  async play({ project, plot, surface, pods }) {
    const text = `Feature ${++this.#count}, with ${pods === 2 ? "two Pods" : "one Pod"}.`;
    const story = { kind: "mission", project, plot, surface, text, rounds: plot === "stacked" ? 2 : 1 };
    this.promises.push(story);
    await (surface === "slack" ? this.#mention(story) : this.#ask(story));
    await this.#approve(story, await this.#request(story, "plan"));
    if (plot === "unreviewed") return;
    const seen = [await this.#request(story, "merge")];

    if (plot === "amended") {
      await this.#followUp(story, AMEND);
      const current = await this.#request(story, "merge", seen);
      // The card for the earlier head is pressed too, and must land nothing.
      await this.#approve(story, seen[0]);
      await this.#approve(story, current);
    } else if (plot === "stacked") {
      await this.#followUp(story, STACK);
      await this.#approve(story, await this.#request(story, "plan", story.decided));
      await this.#until(async () => (await this.#rounds(story))[1].state === "sealed");
      await this.#approve(story, seen[0]);
      await this.#approve(story, await this.#request(story, "merge", seen));
    } else await this.#approve(story, seen[0]);

    await this.#until(async () => (await this.#rounds(story)).every(({ state }) => state === "merged"));
    await this.#until(() => this.fleet.api.send("POST", `/missions/${story.mission}/archive`));
  }

  /** Gives the first truthy result. While the fleet is being harmed, any call may fail. */
  async #until(attempt) {
    for (; !this.#abandoned; await delay(LOOK_MS)) {
      const result = await Promise.resolve()
        .then(attempt)
        .catch(() => undefined);
      if (result) return result;
    }
    throw new Error("The story was abandoned.");
  }

  async #rounds({ mission }) {
    return (await this.fleet.status(mission)).sorties[0].rounds;
  }

  async #ask(story) {
    const body = { id: randomUUID(), project: story.project, text: story.text };
    story.mission = (await this.#until(() => this.fleet.api.send("POST", "/missions", body))).mission;
  }

  async #mention(story) {
    story.place = await this.#write({ channel: this.slack.addChannel(`feature-${this.#count}`) }, `in ${story.project}: ${story.text}`);
    story.mission = await this.#until(() => this.slack.postsIn(story.place)[0].metadata.event_payload.mission);
  }

  async #write(place, text) {
    const { channel, thread, message } = await this.slack.say({ ...place, user: LEAD, text: `<@${BOT}> ${text}`, lost: true });
    this.lastEvent = this.slack.envelope(this.slack.eventsOf(message).at(-1));
    const event = this.lastEvent;
    await this.#until(() => this.slack.delivery.once("events_api", event));
    return { channel, thread };
  }

  async #followUp(story, text) {
    const { mission, place } = story;
    const body = { id: randomUUID(), mission, text };
    await (place ? this.#write(place, text) : this.#until(() => this.fleet.api.send("POST", "/missions", body)));
    this.promises.push({ kind: "entry", mission, text, once: true });
  }

  /** The next open request of a kind, as `{id, card}`. */
  #request({ mission, place }, kind, known = []) {
    const isNew = (id) => id && !known.some((request) => request.id === id);
    return this.#until(async () => {
      if (!place) return (await this.fleet.inbox(mission)).find((request) => request.kind === kind && isNew(request.id));
      const idOf = (card) => buttonsOf(card).find(({ text }) => text.text === "Approve")?.value;
      const card = this.slack.postsIn(place).find((each) => each.text.toLowerCase().includes(`${kind} for`) && isNew(idOf(each)));
      return card && { id: idOf(card), card: structuredClone(card) };
    });
  }

  async #approve(story, { id, card }) {
    const refused = (error) => ["already-decided", "lapsed"].some((code) => error.refused?.includes(code)) || Promise.reject(error);
    await this.#until(() => (card ? this.slack.click({ on: card, button: "Approve" }) : this.fleet.approve(id).catch(refused)));
    if (card) this.lastCard = card;
    story.decided = [...(story.decided ?? []), { id }];
    this.promises.push({ kind: "decision", mission: story.mission, request: id });
  }
}
