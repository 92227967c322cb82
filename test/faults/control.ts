import { once } from "node:events";
import { createServer } from "node:net";
import { createInterface } from "node:readline";

/**
 * The test's end of tripwire.ts. A point is `{service, pid, kind, name, phase, accepts}`, and its process waits there
 * until every listener has returned. What a listener returns is the order.
 */
export class Control {
  #listeners = new Set();
  #sockets = new Set();
  #server = createServer({ noDelay: true }, (socket) => {
    this.#sockets.add(socket.on("error", () => {}).on("close", () => this.#sockets.delete(socket)));
    createInterface({ input: socket })
      .on("error", () => {})
      .on("line", async (line) => {
        if (!line.endsWith("}")) return;
        const { id, ...point } = JSON.parse(line);
        const orders = await Promise.all([...this.#listeners].map((listener) => listener(point)));
        socket.write(`${JSON.stringify({ id, order: orders.find((order) => typeof order === "string") })}\n`);
      });
  });

  static async start() {
    const control = new Control();
    await once(control.#server.listen(0, "127.0.0.1"), "listening");
    return control;
  }

  get env() {
    return { FLEET_TRIPWIRE_PORT: String(this.#server.address().port) };
  }

  /** Gives the function that stops listening. */
  on(listener) {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Resolves with the next point that has these fields, after `act` has run with its process still waiting there. */
  next(fields, act = () => {}) {
    return new Promise((resolve) => {
      const stop = this.on((point) => {
        if (!Object.entries(fields).every(([key, value]) => point[key] === value)) return;
        stop();
        act(point);
        resolve(point);
      });
    });
  }

  close() {
    for (const socket of this.#sockets) socket.destroy();
    this.#server.close();
  }
}
