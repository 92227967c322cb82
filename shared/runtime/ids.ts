import { createHash, randomUUID } from "node:crypto";

export const digest = (text: string, length = 10): string => createHash("sha256").update(text).digest("hex").slice(0, length);

export const randomId = (): string => randomUUID().slice(-12);

/** The id of the mission on a subject. */
export const missionId = (key: string): string => `m${digest(key)}`;

/** The id of a request, from whatever makes it the same request. */
export const requestId = (key: string): string => `r${digest(key)}`;
