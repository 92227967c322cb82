/** The start of a text that is too long to repeat in full. */
export const excerpt = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length).replace(/[\uD800-\uDBFF]$/, "")}… [cut short]` : text;

/** Marks every line as someone else's words, so that none can pass for Fleet's own. */
export const quote = (text: string): string => text.trim().replace(/^/gm, "> ");
