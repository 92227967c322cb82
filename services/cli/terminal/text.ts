/** Everything that can move a terminal's cursor, change its state or reorder a line; only tab and newline are spared. */
const CONTROL = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

export const inert = (text: string): string => text.replaceAll("\r\n", "\n").replace(CONTROL, "\ufffd");

/** JSON that parses to the same value and holds no control character. */
export const inertJson = (value: unknown): string =>
  JSON.stringify(value).replace(CONTROL, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);

export const oneLine = (text: string): string => text.replace(/\s*\n\s*/g, " ");

/** Indented, a text's lines cannot pass for lines of Fleet's own. */
export const indent = (text: string, by = "  "): string => by + text.trimEnd().replaceAll("\n", `\n${by}`);

export function columns(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(oneLine));
  const widths = (cells[0] ?? []).map((_, column) => cells.reduce((widest, row) => Math.max(widest, row[column]!.length), 0));
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column]!))
      .join("  ")
      .trimEnd(),
  );
}

const twoDigits = (number: number): string => String(number).padStart(2, "0");

/** Local time. `Intl` would cost more than the rest of a command. */
export function when(at: number): string {
  const date = new Date(at);
  const day = [date.getFullYear(), date.getMonth() + 1, date.getDate()].map(twoDigits).join("-");
  return `${day} ${date.toTimeString().slice(0, 8)}`;
}
