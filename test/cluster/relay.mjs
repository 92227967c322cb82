// Passes connections from one address to another, each given as JSON. Through a socket file, a host's puppets reach the test
// even while the host's network is cut.
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";

const [from, to] = process.argv.slice(2).map((address) => JSON.parse(address));
createServer({ noDelay: true }, (socket) => pipeline(socket, connect(to), socket, () => {})).listen(from, () => console.log("ready"));
