import { LRUCache } from "lru-cache";
import { type Octokit, RequestError } from "octokit";
import PQueue from "p-queue";
import type { Secrets } from "../../../../shared/runtime/secrets.ts";
import { octokitFor, type SignIn } from "./sign-in.ts";

const API_VERSION = "2022-11-28";
const PAGE = 100;
const CONCURRENCY = 20;
const DEFAULT_PAUSE_MS = 60_000;

type Parameters = Record<string, unknown>;
type Headers = Record<string, string | number | undefined>;

interface Answer {
  data: unknown;
  headers: Headers;
}

/** A failed call. `status` is 429 for every rate limit, and 500 or more whenever the call may have taken effect. */
export class GitHubError extends Error {
  constructor(
    message: string,
    readonly status: number,
    /** GitHub's own words. */
    readonly detail: string,
  ) {
    super(message);
  }
}

export const failedWith = (error: unknown, ...statuses: number[]): error is GitHubError =>
  error instanceof GitHubError && statuses.includes(error.status);

/** The REST API. Reads are conditional, nothing is sent twice, and nothing is sent while a rate limit lasts. */
export class Api {
  private readonly octokit: Octokit;
  private readonly queue = new PQueue({ concurrency: CONCURRENCY });
  private readonly answers = new LRUCache<string, Answer>({ maxSize: 64 << 20, sizeCalculation: (each) => JSON.stringify(each).length });
  /** By token, since each installation of an App has a limit of its own. */
  private readonly pausedUntil = new LRUCache<string, number>({ max: 100 });

  constructor(
    private readonly apiUrl: string,
    private readonly signIn: SignIn,
    private readonly secrets: Secrets,
  ) {
    this.octokit = new (octokitFor(apiUrl))();
  }

  async token(repository: string): Promise<string> {
    const token = await this.signIn.token(repository);
    this.secrets.add(token);
    return token;
  }

  /** `path` is below /repos/OWNER/REPO, and may have {placeholders}. */
  async get<T>(repository: string, path: string, parameters: Parameters = {}): Promise<T> {
    return (await this.read(repository, path, parameters)).data as T;
  }

  /** Every page of a list, which is the answer itself or its field `field`. */
  async list<T>(repository: string, path: string, parameters: Parameters = {}, field?: string): Promise<T[]> {
    const all: T[] = [];
    for (let page = 1; ; page++) {
      const { data, headers } = await this.read(repository, path, { ...parameters, per_page: PAGE, page });
      const items = (field ? (data as Parameters)[field] : data) as T[];
      all.push(...items);
      // A full page keeps its ETag when a page is added after it, so its remembered Link header may be out of date.
      if (items.length !== PAGE && !String(headers.link).includes('rel="next"')) return all;
    }
  }

  async send<T>(repository: string, method: string, path: string, parameters: Parameters = {}): Promise<T> {
    return (await this.request(repository, method, path, parameters)).data as T;
  }

  private async read(repository: string, path: string, parameters: Parameters): Promise<Answer> {
    const key = JSON.stringify([repository, path, parameters]);
    const known = this.answers.get(key);
    try {
      const { data, headers } = await this.request(repository, "GET", path, parameters, { "if-none-match": known?.headers.etag });
      // Octokit gives a body that broke off as text. Remembered under its ETag, it would pass for an empty list from then on.
      if (typeof data !== "object") throw new GitHubError("GitHub's answer was cut short. Try again shortly.", 502, "cut short");
      if (headers.etag) this.answers.set(key, { data, headers: { etag: headers.etag, link: headers.link } });
      return { data, headers };
    } catch (error) {
      if (known && failedWith(error, 304)) return known;
      throw error;
    }
  }

  private request(repository: string, method: string, path: string, parameters: Parameters, extra: Headers = {}): Promise<Answer> {
    const job = async (): Promise<Answer> => {
      const token = await this.token(repository);
      if (Date.now() < (this.pausedUntil.get(token) ?? 0)) throw this.rateLimited(token);
      const headers = { ...extra, authorization: `Bearer ${token}`, "x-github-api-version": API_VERSION };
      try {
        return await this.octokit.request(`${method} /repos/${repository}${path}`, { ...parameters, headers });
      } catch (error) {
        throw error instanceof RequestError ? this.explain(error, repository, token) : error;
      }
    };
    // A write goes ahead of the watcher's reads: someone is waiting for it.
    return this.queue.add(job, { priority: method === "GET" ? 0 : 1 });
  }

  private explain({ status, response, message, request }: RequestError, repository: string, token: string): GitHubError {
    const { message: summary, errors = [] } = (response?.data ?? {}) as { message?: string; errors?: { message?: string }[] };
    const detail = summary ? [summary, ...errors.map((each) => each.message ?? JSON.stringify(each))].join(": ") : message.slice(0, 200);
    const call = `${request.method} ${new URL(request.url).pathname}`;
    const fault = (text: string): GitHubError => new GitHubError(text, status, detail);
    const headers: Headers = response?.headers ?? {};
    const spent = headers["x-ratelimit-remaining"] === "0";

    if (status === 429 || (status === 403 && (spent || headers["retry-after"] || /rate limit/i.test(detail)))) {
      const reset = spent ? Number(headers["x-ratelimit-reset"]) * 1000 : Date.now() + DEFAULT_PAUSE_MS;
      this.pausedUntil.set(token, headers["retry-after"] ? Date.now() + Number(headers["retry-after"]) * 1000 : reset);
      return this.rateLimited(token);
    }
    if (!response)
      return fault(`Cannot reach GitHub at ${this.apiUrl} (${detail}). Check the network and \`github.apiUrl\`, and try again.`);
    if (status >= 500) return fault(`GitHub failed on ${call} (${status} ${detail}). Try again shortly.`);
    if (status === 401) return fault(`GitHub turned down Fleet's token (401 ${detail}). ${this.signIn.rejected()}`);
    if (status === 403) return fault(`GitHub forbids ${call} (${detail}). Give Fleet's token the permissions in docs/forges.md.`);
    if (status === 404) return fault(`GitHub found nothing at ${call}. Check the name, and that Fleet's token can see ${repository}.`);
    return fault(`GitHub refused ${call} (${status} ${detail}).`);
  }

  private rateLimited(token: string): GitHubError {
    const seconds = Math.max(1, Math.ceil((this.pausedUntil.get(token)! - Date.now()) / 1000));
    return new GitHubError(`GitHub's rate limit has been reached. Try again in ${seconds} s.`, 429, "rate limit");
  }
}

/** The API, for one repository. */
export class Repository {
  constructor(
    private readonly api: Api,
    readonly name: string,
  ) {}

  get<T>(path: string, parameters?: Parameters): Promise<T> {
    return this.api.get(this.name, path, parameters);
  }

  list<T>(path: string, parameters?: Parameters, field?: string): Promise<T[]> {
    return this.api.list(this.name, path, parameters, field);
  }

  send<T>(method: string, path: string, parameters?: Parameters): Promise<T> {
    return this.api.send(this.name, method, path, parameters);
  }
}
