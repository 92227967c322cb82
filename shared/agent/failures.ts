import { RequestError } from "@agentclientprotocol/sdk/unstable";
import { causeOf } from "../protocol/refusal.ts";
import type { Failure } from "../protocol/turn.ts";
import type { Profile } from "./profiles/profile.ts";

const AUTH_REQUIRED = -32000;
const NO_LOGIN =
  /authentication[ _](required|error|failed)|not logged in|\/login|(invalid|incorrect)[ _](x-)?api[ _-]key|api key not valid|unauthorized|\b401\b/i;
const NO_QUOTA =
  /quota|rate[ _-]?limit|usage[ _]?limit|hit your .*limit|credit balance|billing|resource[ _]exhausted|too many requests|\b429\b/i;
const PASSING = /overloaded|\b5(00|02|03|29)\b|ECONNRESET|connection error|stream disconnected|process (exited|terminated)/i;

type Agent = Pick<Profile, "name" | "howToLogIn">;

/** A failure whose kind is known where it is thrown. */
export class AgentFailure extends Error {
  constructor(
    readonly kind: Failure["kind"],
    message: string,
  ) {
    super(message);
  }
}

export const hung = (name: string, seconds: number): AgentFailure =>
  new AgentFailure(
    "hung",
    `The agent ${name} was silent for ${seconds} seconds with no tool running, so Fleet ended it. If it needs longer, raise hungSeconds.`,
  );

export function exited(name: string, code: number, stderr: string): AgentFailure {
  const said = stderr.trim() ? ` Its last output:\n${stderr.trim()}` : " It printed nothing.";
  // These are the shell's codes for a program that cannot be run, which no restart mends.
  if (code === 126 || code === 127 || /^bwrap: /.test(stderr)) {
    return new AgentFailure(
      "failed",
      `The agent ${name} could not start. Check its command; if it needs files that the sandbox hides, add them to readPaths.${said}`,
    );
  }
  return new AgentFailure("crashed", `The agent ${name} crashed (exit code ${code}).${said}`);
}

export function failureOf(error: unknown, agent?: Agent): Failure {
  if (error instanceof AgentFailure) return { kind: error.kind, message: error.message };
  if (!(error instanceof RequestError) || !agent) return { kind: "failed", message: causeOf(error) };
  const said = error.data ? `${error.message} ${JSON.stringify(error.data)}` : error.message;
  if (NO_QUOTA.test(said)) {
    return {
      kind: "out-of-quota",
      message: `The agent ${agent.name} is out of model quota. Wait or raise the quota, then send a follow-up. It said: ${said}`,
    };
  }
  if (error.code === AUTH_REQUIRED || NO_LOGIN.test(said)) {
    return { kind: "failed", message: `The agent ${agent.name} is not logged in. ${agent.howToLogIn} It said: ${said}` };
  }
  return {
    kind: PASSING.test(said) ? "crashed" : "failed",
    message: `The agent ${agent.name} could not finish its turn. See its transcript. It said: ${said}`,
  };
}
