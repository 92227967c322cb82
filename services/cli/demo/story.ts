/** What the demo's driver and its scripted agent both know. */

export const REQUEST = "Give each order a total, and show it on the receipt";

/** The two projects disagree on how a total is written. The code that lands follows the Council's ruling. */
export const FORMATS = {
  cents: { ruling: "Totals are whole cents, such as 1250.", example: "1250", words: "a whole number of cents" },
  decimal: { ruling: 'Totals are decimal strings, such as "12.50".', example: '"12.50"', words: "a decimal string" },
};
export type Format = keyof typeof FORMATS;

/** Undefined until the Council has ruled. */
export function formatRuled(entries: { kind: string; text: string }[]): Format | undefined {
  const ruling = entries.find(({ kind }) => kind === "ruling");
  return ruling && (ruling.text.includes(FORMATS.decimal.ruling) ? "decimal" : "cents");
}
