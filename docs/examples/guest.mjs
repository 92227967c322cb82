// Usage: fleet token create ci --json | node guest.mjs MISSION PROJECT
import { json } from "node:stream/consumers";
import { connect } from "nats";

const [mission, project] = process.argv.slice(2);
const { name, url, user, password, inboxPrefix } = await json(process.stdin);
const bus = await connect({ servers: url, user, pass: password, inboxPrefix });

const history = await bus.request(`fleet.history.${name}`, JSON.stringify({ mission }), { timeout: 10_000 });
for (const { author, text } of history.json().entries) console.log(`${author.role}.${author.name}: ${text}`);

const channel = bus.subscribe(`fleet.mission.${mission}.>`);
bus.publish(`fleet.mission.${mission}.guest.${name}`, JSON.stringify({ text: "Is the nightly build affected?", to: project }));
for await (const message of channel) {
  if (!message.subject.endsWith(`.captain.${project}`) || message.json().to !== `guest.${name}`) continue;
  console.log(`The Captain answers: ${message.json().text}`);
  break;
}
await bus.close();
