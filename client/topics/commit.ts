import { idText, type ObjectRef, parseId } from "../../protocol/topic/id.ts";
import type { Author } from "./author.ts";
import type { Coverage, Stamp } from "./coverage.ts";

/** What finds a file or a certificate and decrypts it. Keep it as secret as the content. */
export interface Ref {
  id: string;
  key: string;
}

/** A commit, verified and decrypted. */
export interface Commit {
  id: string;
  parents: string[];
  /** What was committed. For a commit that NextGraph wrote, its whole encoded body. */
  bytes: Uint8Array;
  /** Whether `bytes` stands for all the commit's ancestors, which may never be delivered. */
  snapshot: boolean;
  files: Ref[];
  /** Absent if the writer had no credential that could sign, such as a bearer token. */
  author?: Author;
  /** The key of the run that wrote it. */
  publisher: string;
  /** By the writer's own clock. */
  time: Date;
}

/** A commit, and what it takes to place it in a history and to build on it. */
export interface Entry {
  commit: Commit;
  key: Uint8Array;
  stamp: Stamp;
  /** In the order of `commit.parents`. Empty for a commit that another program wrote. */
  parentStamps: Stamp[];
  covers?: Coverage;
}

export function refText({ id, key }: ObjectRef): Ref {
  return { id: idText(id), key: idText(key) };
}

export function parseRef({ id, key }: Ref): ObjectRef {
  return { id: parseId(id), key: parseId(key) };
}
