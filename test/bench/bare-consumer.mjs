// The baseline of a hop: tells its parent when each message of a JetStream consumer arrives.
import { connect } from "nats";

const client = await connect({ servers: process.argv[2] });
await (await client.jetstreamManager()).consumers.add("BARE", { durable_name: "hop", ack_policy: "explicit" });
const consumer = await client.jetstream().consumers.get("BARE", "hop");
await consumer.consume({
  callback(message) {
    process.send(Number(process.hrtime.bigint()) / 1e6);
    message.ack();
  },
});
process.send("ready");
