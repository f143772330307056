import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { Registry, type RegistrySource } from "../protocol/envelope/registry.ts";
import { canonicalJson } from "../protocol/json.ts";
import type { Head } from "../store/head.ts";
import type { View } from "../store/view.ts";
import { readJsonRecord } from "./journal/json_record.ts";

/** A registry, and the hash of its source by which threads and logs refer to it. */
export interface NamedRegistry {
  digest: string;
  registry: Registry;
}

/** This broker's registry, and the others that logs have recorded. */
export class Registries {
  /** The one that new envelopes are checked against. */
  readonly own: NamedRegistry;
  readonly #others = new LRUCache<string, NamedRegistry>({ max: 16 });

  constructor(own: Registry) {
    this.own = { digest: digestOf(own.source), registry: own };
  }

  /** @throws {RegistryError} If the source is not a registry. */
  from(source: RegistrySource): NamedRegistry {
    const digest = digestOf(source);
    const named = this.#known(digest) ?? { digest, registry: new Registry(source) };
    this.#others.set(digest, named);
    return named;
  }

  /** The registry in force at the head of a log. */
  async at(view: View, head: Head): Promise<NamedRegistry> {
    return this.#known(head.registry_digest ?? this.own.digest) ??
      this.from(await readJsonRecord(view, head.registry_offset));
  }

  #known(digest: string): NamedRegistry | undefined {
    return digest === this.own.digest ? this.own : this.#others.get(digest);
  }
}

function digestOf(source: RegistrySource): string {
  return createHash("sha256").update(canonicalJson(source)).digest("base64url");
}
