import { z } from "zod";

/** One NATS token that is also safe as a folder, a ref part and a command argument. */
export const Name = z
  .string()
  .regex(/^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$/, "use up to 64 ASCII letters, digits, - and _, starting with a letter or digit");

export const Commit = z.string().regex(/^[0-9a-f]{40}([0-9a-f]{24})?$/);

/** Milliseconds since 1970. */
export const Time = z.number();

export const Role = z.enum(["council", "member", "operator", "captain", "pod", "specialist", "guest"]);
export type Role = z.infer<typeof Role>;

export const Author = z.object({ role: Role, name: z.string() });
export type Author = z.infer<typeof Author>;

/** The voice of Fleet's own code, as opposed to any agent or person. */
export const FLEET: Author = { role: "operator", name: "fleet" };

/** Someone whom a surface has authenticated. Only `cli` and `console` prove that they hold the home's token. */
export const Person = z.object({
  id: Name,
  name: z.string().max(200),
  surface: z.enum(["slack", "cli", "console", "mcp", "github"]),
});
export type Person = z.infer<typeof Person>;

export const isPerson = (author: Author): boolean => author.role === "council" || author.role === "member";
export const sameAuthor = (a: Author, b: Author): boolean => a.role === b.role && a.name === b.name;
export const sameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();
export const shortCommit = (commit: string): string => commit.slice(0, 8);

/** The first line of a text, cut to fit a title. */
export function headline(text: string, length = 80): string {
  const line = [...(text.trim().split(/\r?\n/, 1)[0] ?? "").replace(/^#+\s*/, "")];
  return line.length > length ? `${line.slice(0, length - 1).join("")}…` : line.join("");
}
