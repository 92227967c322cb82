/** Sizes are in characters. Past one of these Fleet refuses, except for output, of which it keeps the end. */
export const LIMITS = {
  message: 100_000,
  plan: 100_000,
  title: 256,
  pullRequestBody: 60_000,
  nesting: 32,
  guestPostsPerSecond: 50,
  output: 16_000,
} as const;
