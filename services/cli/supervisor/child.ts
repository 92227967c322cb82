import { type ChildProcess, spawn } from "node:child_process";
import { EventEmitter } from "node:events";
import { createInterface } from "node:readline";
import type { Duplex, Writable } from "node:stream";
import { identify, type ProcessRecord } from "../../../shared/runtime/supervision.ts";

const FIRST_DELAY_MS = 50;
const LONGEST_DELAY_MS = 10_000;
/** A process that lasted this long was healthy, so its next restart is prompt again. */
const STEADY_MS = 3000;
const LINES_KEPT = 5;

/**
 * Runs the program under its own pid, beside a shell that waits on descriptor 3. That closes when the supervisor lets
 * go or dies, even by SIGKILL, and the shell then ends the whole process group: politely, and after six seconds by force.
 */
const TETHER = `(
  trap '' TERM; read _; kill -TERM 0; kill -CONT 0
  n=0; while sleep 0.05; kill -0 $$ && [ $n -lt 120 ]; do n=$((n + 1)); done
  kill -KILL 0
) <&3 >/dev/null 2>&1 4>&- &
exec "$@" 3<&-`;

export interface ChildSpec {
  name: string;
  command: string[];
  cwd: string;
  env(): NodeJS.ProcessEnv;
  /** The line by which a server says that it is ready. A service says so over IPC instead. */
  readyLine?: RegExp;
  log: Writable;
}

interface ChildEvents {
  change: [];
  restart: [pauseMs: number];
  line: [string];
  message: [Record<string, unknown>];
}

/** One supervised program. Once it has been ready, it is restarted whenever it ends. */
export class Child extends EventEmitter<ChildEvents> {
  readonly record: ProcessRecord;
  private current?: ChildProcess;
  private gone: Promise<unknown> = Promise.resolve();
  private timer?: NodeJS.Timeout;
  private quickEnds = 0;
  private wasReady = false;
  private stopping = false;

  constructor(private readonly spec: ChildSpec) {
    super();
    this.record = { service: spec.name, state: "starting", restarts: 0 };
  }

  /** Resolves when the program is ready, and rejects with the cause if it ends before that. */
  start(): Promise<void> {
    return new Promise((resolve, reject) => {
      const { name, command, cwd, readyLine, log } = this.spec;
      const child = spawn("/bin/sh", ["-c", TETHER, `fleet-${name}`, ...command], {
        cwd,
        env: this.spec.env(),
        detached: true,
        stdio: ["ignore", "pipe", "pipe", "pipe", readyLine ? "ignore" : "ipc"],
      });
      const tether = (child.stdio[3] as Duplex).on("error", () => {}).resume();
      const released = new Promise((done) => tether.once("close", done));
      this.current = child;
      this.gone = Promise.all([this.gone, released]).then(() => {});

      let readyAt = Infinity;
      let cause: string | undefined;
      let lastLines: string[] = [];
      const ready = (): void => {
        readyAt = Date.now();
        this.wasReady = true;
        this.update({ state: "running" });
        resolve();
      };
      for (const input of [child.stdout!, child.stderr!]) {
        createInterface({ input }).on("line", (line) => {
          log.write(`${line}\n`);
          lastLines = [...lastLines, line].slice(-LINES_KEPT);
          if (readyLine?.test(line)) ready();
          this.emit("line", line);
        });
      }
      child.on("message", (message: Record<string, unknown>) => {
        if (message.ready) ready();
        else if (typeof message.failed === "string") cause = message.failed;
        else this.emit("message", message);
      });

      const ended = (how: string): void => {
        tether.end();
        this.current = undefined;
        void released.then(() => reject(new Error(`${name} could not start: ${cause ?? [how, ...lastLines].join("\n")}`)));
        const restart = this.wasReady && !this.stopping;
        this.update({ state: restart ? "restarting" : "stopped", process: undefined, problem: cause ?? how });
        if (restart) this.restartAfter(Date.now() - readyAt);
      };
      child.once("exit", (code, signal) => ended(signal ? `it was ended by ${signal}` : `it exited with code ${code}`));
      child.on("error", (error) => child.pid === undefined && ended(error.message));
      this.update({ state: "starting", process: child.pid === undefined ? undefined : identify(child.pid) });
    });
  }

  signal(signal: NodeJS.Signals): void {
    this.current?.kill(signal);
  }

  send(message: object): void {
    if (this.current?.connected) this.current.send(message, () => {});
  }

  /** Resolves when the program and everything in its process group have ended. */
  async stop(): Promise<void> {
    this.stopping = true;
    clearTimeout(this.timer);
    (this.current?.stdio[3] as Duplex | undefined)?.end();
    await this.gone;
    // The shell may itself have been killed.
    this.signal("SIGKILL");
  }

  private restartAfter(lastedMs: number): void {
    this.quickEnds = lastedMs > STEADY_MS ? 0 : this.quickEnds + 1;
    const pauseMs = Math.min(FIRST_DELAY_MS * 2 ** this.quickEnds, LONGEST_DELAY_MS);
    this.emit("restart", pauseMs);
    this.timer = setTimeout(() => {
      this.record.restarts++;
      // A further failure is in the record, and has scheduled the next try.
      this.start().catch(() => {});
    }, pauseMs);
  }

  private update(change: Partial<ProcessRecord>): void {
    Object.assign(this.record, change);
    this.emit("change");
  }
}
