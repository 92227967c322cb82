// The fields that Fleet reads of GitHub's answers.

/** Null for a deleted account. */
export type User = { login: string; type?: string } | null;

export interface PullRequest {
  number: number;
  html_url: string;
  state: "open" | "closed";
  body: string | null;
  draft?: boolean;
  merged_at: string | null;
  head: { ref: string; sha: string };
  base: { ref: string };
  /** These three are absent from lists. */
  merged?: boolean;
  mergeable?: boolean | null;
  stack?: unknown;
}

export interface Comment {
  id: number;
  user: User;
  body?: string | null;
}

export interface Review extends Comment {
  state: "APPROVED" | "CHANGES_REQUESTED" | "COMMENTED" | "DISMISSED" | "PENDING";
}

export interface InlineComment extends Comment {
  pull_request_review_id?: number | null;
  in_reply_to_id?: number;
  path: string;
  line?: number | null;
  original_line?: number | null;
}

export interface CheckRun {
  id: number;
  name: string;
  status: string;
  conclusion: string | null;
  completed_at?: string | null;
  html_url?: string | null;
  app?: { slug?: string } | null;
  output?: { title?: string | null; summary?: string | null; text?: string | null };
}

export interface Status {
  id: number;
  context: string;
  state: "pending" | "success" | "failure" | "error";
  description?: string | null;
  target_url?: string | null;
}
