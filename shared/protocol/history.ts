import { z } from "zod";
import { Entry } from "./entry.ts";
import { Name } from "./names.ts";

/** An outside agent's request for the entries of one channel. */
export const HistoryQuery = z.object({
  mission: Name.optional().describe("A mission's id."),
  address: Name.optional().describe("A project's name."),
  arbitration: Name.optional().describe("An arbitration's id."),
  after: z.int().min(0).default(0).describe("Only entries after this seq."),
  limit: z.int().min(1).max(1000).default(200).describe("The most entries in the page."),
});

export const HistoryPage = z.object({
  entries: z.array(Entry),
  next: z.number().nullable().describe("The `after` for the next page, or null on the last."),
});
export type HistoryPage = z.infer<typeof HistoryPage>;
