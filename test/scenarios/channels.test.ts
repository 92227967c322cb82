import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { missionChannel } from "../../shared/protocol/entry.ts";
import { TestHost } from "../harness/test-host.ts";
import { waitFor } from "../harness/wait.ts";

it("reads any range of a channel whole, whichever part of it this process has consumed", async () => {
  const host = await new TestHost().start();
  onTestFinished(() => host.stop());
  const { channels, streams } = host.bus;
  const posted = [];
  const post = async (count) => {
    for (let n = 0; n < count; n++) {
      const channel = missionChannel(n % 3 ? "busy" : "quiet");
      posted.push({ channel, seq: await channels.post(channel, { role: "pod", name: "worker" }, { text: "Done." }) });
    }
  };

  // Another instance consumes the first 60, this one the next 60, and nobody the last.
  let seen = 0;
  const stopOther = await streams.consume("FLEET_CHANNELS", "readers", undefined, ({ seq }) => void (seen = seq));
  await post(60);
  await waitFor("the other instance", () => seen === 60);
  stopOther();
  const stop = await channels.consume("readers", () => {});
  await post(60);
  await waitFor("this instance", () => channels.consumed === 120);
  stop();
  await post(60);

  const seqs = fc.oneof(fc.nat(185), fc.constantFrom(0, 59, 60, 61, 119, 120, 121));
  const ranges = fc.asyncProperty(fc.constantFrom("busy", "quiet"), seqs, fc.option(seqs, { nil: Infinity }), async (id, after, until) => {
    const expected = posted.filter(({ channel, seq }) => channel.id === id && seq > after && seq <= until);
    expect((await channels.list(missionChannel(id), after, until)).map(({ seq }) => seq)).toEqual(expected.map(({ seq }) => seq));
  });
  await fc.assert(ranges, { seed: 1, numRuns: 100 });
});
