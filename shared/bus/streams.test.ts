import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { connect } from "nats";
import { TestHost } from "../../test/harness/test-host.ts";
import { waitFor } from "../../test/harness/wait.ts";
import { STREAMS, subjects } from "../protocol/subjects.ts";

const bench = new TestHost();

beforeAll(() => bench.start());
afterAll(() => bench.stop());

it("leaves a message to the handler that holds it, though the server delivers it again", async () => {
  const { streams, connection } = bench.bus;
  const other = await connect({ servers: connection.getServer() });
  onTestFinished(() => other.close());
  const manager = await other.jetstreamManager();
  const info = () => manager.consumers.info(STREAMS.queues, "holder");
  const subject = subjects.queue("pod", "held");
  const handled = [];
  let release;
  await streams.consume(STREAMS.queues, "holder", subject, ({ seq }) => {
    if (handled.push(seq) === 1) return new Promise((resolve) => (release = resolve));
  });

  const held = await streams.add(subject, {});
  await waitFor("the first delivery", () => release);
  // As when the process has been paused for longer than the server waits.
  other.publish(`$JS.ACK.${STREAMS.queues}.holder.1.${held}.1.0.0`, "-NAK");
  await waitFor("the second delivery", async () => (await info()).delivered.consumer_seq === 2);
  const next = await streams.add(subject, {});
  await waitFor("the next message", () => handled.includes(next));
  expect(handled).toEqual([held, next]);
  expect((await info()).ack_floor.stream_seq).toBeLessThan(held);

  release();
  await waitFor("both acknowledgements", async () => (await info()).num_ack_pending === 0);
});
