import { type JetStreamClient, type ObjectStore, StorageType } from "nats";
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

  private async open(): Promise<ObjectStore> {
    return (this.store ??= await this.client.views.os(FILE_BUCKET, { storage: StorageType.File }));
  }
}
