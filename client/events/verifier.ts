import { LRUCache } from "lru-cache";
import { Catalog } from "../../protocol/envelope/catalog.ts";
import type { RegistryDocument } from "../../protocol/envelope/document.ts";
import type { Envelope } from "../../protocol/envelope/envelope.ts";
import { builtInCatalog } from "../../protocol/envelope/lookup.ts";
import { parseTime } from "../../protocol/envelope/time.ts";
import { Refusal } from "../../protocol/errors.ts";
import { claimsOf, requireCurrent, requireMaySign } from "../../protocol/keys/authority.ts";
import { parsePublicKey } from "../../protocol/keys/key_id.ts";
import type { KeyDirectory } from "../../protocol/keys/statements.ts";
import type { Connection } from "../connection.ts";
import { isRetryable } from "../exchange.ts";
import {
  type Lineage,
  requireHeld,
  requireSignature,
  trace,
  type Trust,
  type TrustedRoot,
} from "./lineage.ts";

/** What a reader trusts, in place of the broker. */
export interface VerifyOptions {
  /** By default, the root that the reader's own credential descends from. */
  roots?: readonly TrustedRoot[];
  /**
   * Which domains and capabilities each type needs. By default the built-in types are held to the
   * built-in rules; for any other type, those needs and the subject are left to the broker.
   */
  registry?: RegistryDocument;
}

/** An envelope as a reader gets it. One of a `core` type has no offset or time of acceptance. */
export interface Received {
  envelope: Envelope;
  subject: string;
  offset?: number;
  accepted_at?: string;
}

const NO_KEYS: KeyDirectory = { roots: [], delegations: [], revocations: [], nodes: [], usage: {} };

/** Checks envelopes as the broker should have. Offsets, times and revocations remain its word. */
export class Verifier {
  readonly #trust: Trust;
  readonly #catalog: Catalog;
  readonly #lineages = new LRUCache<string, Promise<Lineage>>({ max: 1000 });

  private constructor(trust: Trust, catalog: Catalog) {
    this.#trust = trust;
    this.#catalog = catalog;
  }

  /** @param patience Applies to the requests for keys. */
  static async create(
    connection: Connection,
    options: VerifyOptions,
    patience: { signal?: AbortSignal; giveUpMs?: number } = {},
  ): Promise<Verifier> {
    const roots = (options.roots ?? [await ownRoot(connection)])
      .map((root) => typeof root === "string" ? { publicKey: root, trustDomain: "tenant" } : root);
    for (const root of roots) parsePublicKey(root.publicKey, "A trusted root");
    const catalog = options.registry ? new Catalog(options.registry) : builtInCatalog;
    const directory = (keyId: string) =>
      connection.json<KeyDirectory>("GET", `keys/${encodeURIComponent(keyId)}`, patience)
        .catch((error) => error?.code === "not_found" ? NO_KEYS : Promise.reject(error));
    const tenant = await connection.tenant();
    return new Verifier({ tenant, roots, rules: catalog.events, directory }, catalog);
  }

  /**
   * Judges an envelope at its offset and its time of acceptance, so history outlives its keys.
   *
   * @throws {Refusal} With the code that the broker should have given.
   */
  async verify(item: Received, workspace: string): Promise<void> {
    try {
      await this.#judge(item, workspace);
    } catch (error) {
      if (!(error instanceof Refusal) || isRetryable(error)) throw error;
      const { code, message } = error as Refusal;
      const which = item.offset === undefined ? "A core envelope" : `Offset ${item.offset}`;
      throw new Refusal(code, `${which} does not verify. ${message}`, { cause: item });
    }
  }

  async #judge(item: Received, workspace: string): Promise<void> {
    const { envelope, offset = Infinity, accepted_at } = item;
    const { event_type: type, trust_domain: domain } = envelope;
    const lineage = await this.#lineage(envelope);
    await requireSignature(envelope, lineage.publicKey);
    requireHeld(lineage, offset);
    requireCurrent(lineage.authority, accepted_at ? parseTime(accepted_at) : Date.now());

    const known = this.#catalog !== builtInCatalog || builtInCatalog.has(type);
    const subject = known ? this.#catalog.subjectOf(envelope) : item.subject;
    if (
      envelope.tenant_id !== this.#trust.tenant || envelope.workspace_id !== workspace ||
      subject !== item.subject
    ) throw new Refusal("subject_authorisation", `It was not signed for ${item.subject}.`);
    const rule = known
      ? this.#catalog.event(type)
      : { type, trustDomains: [domain], capabilities: [] };
    requireMaySign(lineage.authority, rule, domain, claimsOf(envelope, subject));
  }

  #lineage(envelope: Envelope): Promise<Lineage> {
    const { trust_domain, signer_key_id, delegation_chain } = envelope;
    const name = JSON.stringify([trust_domain, signer_key_id, delegation_chain]);
    let lineage = this.#lineages.get(name);
    if (!lineage) {
      this.#lineages.set(name, lineage = trace(this.#trust, envelope, trust_domain));
      lineage.catch(() => this.#lineages.delete(name));
    }
    return lineage;
  }
}

async function ownRoot(connection: Connection): Promise<TrustedRoot> {
  const { rootPublicKey: publicKey, trustDomain } = await connection.signer();
  if (publicKey) return { publicKey, trustDomain };
  throw new TypeError("This credential does not name its root; pass verify: { roots }.");
}
