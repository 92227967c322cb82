import { LRUCache } from "lru-cache";
import type { Feedback, PullState } from "../forge.ts";
import { failedWith, type Repository } from "./api.ts";
import type { Comment, InlineComment, Review, User } from "./shapes.ts";
import { isFleets } from "./text.ts";

const botName = (login: string): string => login.toLowerCase().replace(/^@|\[bot\]$/g, "");
const isBot = (user: NonNullable<User>): boolean => user.type === "Bot" || user.login.endsWith("[bot]");
const saysSomething = ({ body }: Comment): boolean => Boolean(body?.trim()) && !isFleets(body!);

const inlineNote = (comment: InlineComment): Feedback["comments"][number] => ({
  id: `inline-${comment.id}`,
  text: comment.body!,
  path: comment.path,
  line: comment.line ?? comment.original_line ?? undefined,
});

/** Reads reviews, inline comments and the conversation, and keeps what comes from those who may steer the work. */
export class FeedbackReader {
  /** Asked once for each thing said: a quiet pull request costs nothing, and new words meet today's permissions. */
  private readonly mayWrite = new LRUCache<string, boolean, string>({
    max: 20_000,
    ignoreFetchAbort: true,
    fetchMethod: (_item, _stale, { context }) => this.hasWriteAccess(context),
  });

  constructor(
    private readonly repository: Repository,
    private readonly bots: () => string[],
  ) {}

  async read(number: number): Promise<Pick<PullState, "feedback" | "changesRequested">> {
    const [{ reviews, inline }, conversation] = await Promise.all([
      this.reviewsOf(number),
      this.repository.list<Comment>(`/issues/${number}/comments`),
    ]);
    const feedback: Feedback[] = [];
    const add = async (id: string, user: User, comments: Feedback["comments"], verdict: Feedback["verdict"] = "commented") => {
      if (user && (await this.isHeard(id, user))) feedback.push({ id, author: user.login, verdict, comments });
    };

    const verdicts = new Map<string, Review>();
    for (const review of reviews) {
      if (review.user && review.state !== "COMMENTED" && review.state !== "PENDING") verdicts.set(review.user.login, review);
      if (review.state === "PENDING" || review.state === "DISMISSED") continue;
      const id = `review-${review.id}`;
      const notes = inline.filter((each) => each.pull_request_review_id === review.id && saysSomething(each)).map(inlineNote);
      if (saysSomething(review)) notes.unshift({ id, text: review.body! });
      if (review.state === "CHANGES_REQUESTED") await add(id, review.user, notes, "changes-requested");
      else if (notes.length > 0) await add(id, review.user, notes);
    }
    for (const comment of inline.filter((each) => !each.pull_request_review_id && saysSomething(each))) {
      await add(`inline-${comment.id}`, comment.user, [inlineNote(comment)]);
    }
    for (const { id, user, body } of conversation.filter(saysSomething)) {
      await add(`comment-${id}`, user, [{ id: `comment-${id}`, text: body! }]);
    }

    const standing = [...verdicts.values()].filter(({ state, user }) => state === "CHANGES_REQUESTED" && !isBot(user!));
    return { feedback, changesRequested: standing.some((review) => feedback.some(({ id }) => id === `review-${review.id}`)) };
  }

  /** Reviews come first. One submitted between the two reads then waits for the next look, and is never seen without its comments. */
  private async reviewsOf(number: number): Promise<{ reviews: Review[]; inline: InlineComment[] }> {
    const reviews = await this.repository.list<Review>(`/pulls/${number}/reviews`);
    return { reviews, inline: await this.repository.list<InlineComment>(`/pulls/${number}/comments`) };
  }

  private async isHeard(item: string, user: NonNullable<User>): Promise<boolean> {
    // Anyone can register a bot's name without "[bot]", so the list never vouches for a person.
    if (isBot(user)) return this.bots().some((bot) => botName(bot) === botName(user.login));
    return this.mayWrite.forceFetch(item, { context: user.login });
  }

  private async hasWriteAccess(username: string): Promise<boolean> {
    try {
      const { permission } = await this.repository.get<{ permission: string }>("/collaborators/{username}/permission", { username });
      return ["write", "push", "maintain", "admin"].includes(permission);
    } catch (error) {
      if (failedWith(error, 404)) return false;
      throw error;
    }
  }
}
