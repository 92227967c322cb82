/** A ledger in memory, for rule tests: `run(decide, …)` applies the events and gives them, or gives the refusal. */
export function ledger(evolve) {
  return {
    state: null,
    now: 1000,
    run(decide, ...args) {
      const events = decide(this.state, ...args);
      if (Array.isArray(events)) for (const event of events) this.state = evolve(this.state, event, this.now);
      return events;
    },
  };
}

/** The entries that some events publish, flat: `{channel: "mission", by: "operator.fleet", kind, text, …}`. */
export const said = (events) =>
  events
    .filter(({ type }) => type === "said")
    .map(({ channel, author, post }) => ({ channel: channel.kind, by: `${author.role}.${author.name}`, ...post }));
