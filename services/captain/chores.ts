const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 60_000;

interface Chore {
  job(): Promise<void>;
  again: boolean;
  failures: number;
  retry?: NodeJS.Timeout;
}

export interface ChoreObserver {
  failed(error: unknown, failures: number): void;
  succeeded(): void;
}

/** Repeatable background jobs, one at a time per key, retried until they succeed. A job reads the state for itself. */
export class Chores {
  private readonly chores = new Map<string, Chore>();
  private closed = false;

  get idle(): boolean {
    return this.chores.size === 0;
  }

  /** Runs the job now, or once more after the run that is under way. */
  ensure(key: string, job: () => Promise<void>, observer: ChoreObserver): void {
    const known = this.chores.get(key);
    if (known) return void (known.again = true);
    const chore: Chore = { job: () => this.attempt(key, chore, job, observer), again: false, failures: 0 };
    this.chores.set(key, chore);
    void chore.job();
  }

  /** Retries at once the failed jobs whose keys start like this. */
  hurry(prefix: string): void {
    for (const [key, chore] of this.chores) if (chore.retry && key.startsWith(prefix)) void chore.job();
  }

  close(): void {
    this.closed = true;
    for (const { retry } of this.chores.values()) clearTimeout(retry);
  }

  private async attempt(key: string, chore: Chore, job: () => Promise<void>, observer: ChoreObserver): Promise<void> {
    clearTimeout(chore.retry);
    chore.retry = undefined;
    try {
      do {
        if (this.closed) return;
        chore.again = false;
        await job();
      } while (chore.again);
      this.chores.delete(key);
      observer.succeeded();
    } catch (error) {
      if (this.closed) return;
      chore.retry = setTimeout(() => void chore.job(), Math.min(FIRST_RETRY_MS * 2 ** chore.failures, LAST_RETRY_MS));
      observer.failed(error, ++chore.failures);
    }
  }
}
