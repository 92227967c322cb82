import type { JetStreamClient, ObjectStore } from "nats";
import { createReadStream, createWriteStream } from "node:fs";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { ReadableStream as WebStream } from "node:stream/web";
import { FILE_BUCKET } from "../protocol/subjects.ts";

/** Content too large for a message. */
export class Files {
  private store?: ObjectStore;

  constructor(private readonly client: JetStreamClient) {}

  async put(name: string, content: Uint8Array): Promise<void> {
    await (await this.open()).putBlob({ name }, content);
  }

  async get(name: string): Promise<Uint8Array | null> {
    return (await this.open()).getBlob(name);
  }

  async putFile(name: string, path: string): Promise<void> {
    await (await this.open()).put({ name }, Readable.toWeb(createReadStream(path)) as ReadableStream<Uint8Array>);
  }

  async getFile(name: string, path: string): Promise<void> {
    const stored = await (await this.open()).get(name);
    if (!stored) throw new Error(`The file store has no ${name}.`);
    await pipeline(Readable.fromWeb(stored.data as WebStream), createWriteStream(path));
  }

  private async open(): Promise<ObjectStore> {
    return (this.store ??= await this.client.views.os(FILE_BUCKET));
  }
}
