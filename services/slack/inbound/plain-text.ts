const BRACKETS = /<([^<>|]+)(?:\|([^<>]*))?>/g;
const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">" };

export const usersIn = (text: string): string[] => [...new Set([...text.matchAll(/<@(\w+)[|>]/g)].map((match) => match[1]!))];

function unbracket(target: string, label: string | undefined, names: Map<string, string>): string {
  if (target.startsWith("@")) return `@${names.get(target.slice(1)) ?? label ?? target.slice(1)}`;
  if (target.startsWith("#")) return `#${label || target.slice(1)}`;
  if (target.startsWith("!")) return label ?? `@${target.slice(1)}`;
  if (!label || label === target) return target;
  // Slack links whatever looks like a host or an address, such as README.md.
  return target.replace(/^(https?:\/\/|mailto:|tel:)/, "") === label ? label : `${label} (${target})`;
}

/** What the person typed, without Slack's markup, the quotes that their keyboard curled, or the mention of the bot. */
export function plainText(text: string, names: Map<string, string>, bot?: string): string {
  const addressed = bot ? text.replace(new RegExp(`[ \\u00a0]*<@${bot}(\\|[^<>]*)?>[:,]?`, "g"), "") : text;
  return addressed
    .replace(BRACKETS, (_, target: string, label?: string) => unbracket(target, label, names))
    .replace(/&(amp|lt|gt);/g, (entity) => ENTITIES[entity]!)
    .replace(/[‘’]/g, "'")
    .replace(/[“”„]/g, '"')
    .replaceAll("\u00a0", " ")
    .trim();
}
