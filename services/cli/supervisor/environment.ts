import type { Config } from "../../../shared/protocol/config.ts";
import { SERVICES, type ServiceName } from "../../../shared/protocol/subjects.ts";
import type { Home } from "../../../shared/runtime/home.ts";
import type { Guest } from "../../../shared/runtime/private-files.ts";
import { type Fingerprint, fingerprint, secretValues } from "../../../shared/runtime/secrets.ts";
import type { Supervision } from "../../../shared/runtime/supervision.ts";
import type { Credentials } from "./credentials.ts";

const AGENT_HOSTS: ServiceName[] = ["captain", "pod", "operator"];
/** What would tie a home's own services to another fleet, or hide its gateway from its commands. */
const OUTSIDE_ONLY = /^FLEET_(REDIS_URL|NATS_REPLICAS|CLUSTERED|TOKEN|TLS_.*)$/;

/** Whether a service may see one of the person's environment variables. */
function mayHave(service: ServiceName, name: string, value: string | undefined): boolean {
  if (name === "GITHUB_WEBHOOK_SECRET") return service === "gateway";
  if (/^(GITHUB|GH)_/.test(name)) return service === "captain";
  if (name.startsWith("SLACK_")) return service === "slack";
  if (OUTSIDE_ONLY.test(name)) return false;
  return AGENT_HOSTS.includes(service) || secretValues({ [name]: value }).length === 0;
}

export const fingerprintsOf = (
  env: NodeJS.ProcessEnv,
  config: Config,
  { token, redis, nats }: Credentials,
  guests: Guest[],
): Fingerprint[] =>
  [
    ...[env, ...Object.values(config.agents).map((agent) => agent.env)].flatMap(secretValues),
    ...[token, redis, ...Object.values(nats), ...guests.map(({ password }) => password)],
  ].map(fingerprint);

export interface Wiring {
  home: Home;
  env: NodeJS.ProcessEnv;
  ports: Supervision["ports"];
  credentials: Credentials;
}

export const serviceEnvironment = (
  service: ServiceName,
  { home, env, ports, credentials }: Wiring,
  fingerprints: Fingerprint[],
): NodeJS.ProcessEnv => ({
  ...Object.fromEntries(Object.entries(env).filter(([name, value]) => mayHave(service, name, value))),
  FLEET_HOME: home.root,
  FLEET_NATS_URL: `nats://127.0.0.1:${ports.nats}`,
  FLEET_NATS_PASSWORD: credentials.nats[service],
  FLEET_FINGERPRINTS: JSON.stringify(fingerprints),
  ...(env.FLEET_PROBE_PORT && { FLEET_PROBE_PORT: String(Number(env.FLEET_PROBE_PORT) + SERVICES.indexOf(service)) }),
  ...(service === "captain" && { FLEET_REDIS_URL: `redis://:${credentials.redis}@127.0.0.1:${ports.redis}` }),
  ...(service === "gateway" && { FLEET_GATEWAY_PORT: String(ports.gateway) }),
});
