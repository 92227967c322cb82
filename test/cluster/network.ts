import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const HUB = "10.77.0.1";

export const ip = (command) =>
  execFileSync("ip", command.split(" "), { encoding: "utf8", env: { PATH: `${process.env.PATH}:/usr/sbin:/sbin` } });

/** Makes the bridge that the hosts join, and the certificate of the servers on it. */
export default function setup(project) {
  if (ip("-oneline address") !== "")
    throw new Error("These tests change the network. Run `npm run test:cluster`, which gives them their own.");
  for (const command of ["link set lo up", "link add name hub type bridge", `address add ${HUB}/24 dev hub`, "link set dev hub up"])
    ip(command);

  const folder = mkdtempSync(join(tmpdir(), "fleet-tls-"));
  const tls = { cert: join(folder, "cert.pem"), key: join(folder, "key.pem") };
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=hub -addext subjectAltName=IP:${HUB}`;
  execFileSync("openssl", [...request.split(" "), "-out", tls.cert, "-keyout", tls.key], { stdio: "pipe" });
  project.provide("tls", tls);
  // Node reads this at its start, and the workers have yet to start.
  process.env.NODE_EXTRA_CA_CERTS = tls.cert;
  return () => rmSync(folder, { recursive: true, force: true });
}
