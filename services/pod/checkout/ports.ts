import { randomInt } from "node:crypto";
import { createSocket, type Socket } from "node:dgram";
import { once } from "node:events";
import { createServer } from "node:net";

/** Below the ports that the kernel hands out by itself. */
const FIRST_PORT = 20_000;
const RANGES = 600;
export const RANGE_SIZE = 20;

async function isFree(port: number): Promise<boolean> {
  const server = createServer().listen(port, "127.0.0.1");
  const free = await once(server, "listening").then(
    () => true,
    () => false,
  );
  await new Promise((closed) => server.close(closed));
  return free;
}

/** Ranges of TCP ports. A UDP socket on a range's last port is its lock, so that two homes on one host never share one. */
export class Ports {
  private readonly locks = new Map<number, Socket>();

  /** The first port of a range that nothing uses. */
  async take(): Promise<number> {
    const offset = randomInt(RANGES);
    for (let tried = 0; tried < RANGES; tried++) {
      const start = FIRST_PORT + ((offset + tried) % RANGES) * RANGE_SIZE;
      if (this.locks.has(start)) continue;
      const ports = Array.from({ length: RANGE_SIZE }, (_, index) => start + index);
      if ((await this.hold(start)) && (await Promise.all(ports.map(isFree))).every(Boolean)) return start;
      this.release(start);
    }
    throw new Error(`No range of ports from ${FIRST_PORT} up is free. Archive missions that are done, with \`fleet archive\`.`);
  }

  /** False if another process has the range. */
  async hold(start: number): Promise<boolean> {
    const socket = createSocket("udp4").unref();
    this.locks.set(start, socket);
    return once(socket.bind(start + RANGE_SIZE - 1, "127.0.0.1"), "listening").then(
      () => true,
      () => false,
    );
  }

  release(start: number): void {
    this.locks.get(start)?.close();
    this.locks.delete(start);
  }
}
