import { readdirSync, readFileSync, readlinkSync } from "node:fs";

/** Every live process that works in a folder, as `{pid, command, env}`. */
export const processesIn = (folder) =>
  readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        if (!`${readlinkSync(`/proc/${pid}/cwd`)}/`.startsWith(`${folder}/`)) return [];
        const [command, env] = ["cmdline", "environ"].map((file) => readFileSync(`/proc/${pid}/${file}`, "utf8").replaceAll("\0", "\n"));
        return [{ pid: Number(pid), command, env }];
      } catch {
        // It has ended meanwhile, or is another user's.
        return [];
      }
    });
