/** The follower: it keeps a {@linkcode Link} for each tenant that its credential may replicate. */
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import type { Refusal } from "../../protocol/errors.ts";
import type { Credential } from "../../protocol/keys/credential.ts";
import { ALL_TENANTS } from "../../protocol/keys/token.ts";
import { IDENTIFIER } from "../../protocol/log/bodies.ts";
import { shaped } from "../../protocol/shape.ts";
import type { Broker, Extension } from "../broker.ts";
import type { GivenRoot } from "../conductor/trust.ts";
import { asFault, Link } from "./link.ts";
import { jsonOf, type Upstream } from "./upstream.ts";

/** How often the operator's follower looks for new tenants. */
const SURVEY_MS = 1000;

/** How long a log stands still for a promotion, so that an epoch can be signed for its end. */
const PAUSE_MS = 3000;

const TENANTS = z.object({ tenants: z.array(IDENTIFIER) });

/** The root that a credential is, or says that it descends from. */
export function rootOf(credential: Credential): GivenRoot[] {
  const { tenant_id: tenant, trust_domain: trustDomain, delegation_chain: chain } = credential;
  const publicKey = chain.length === 0 ? credential.x : credential.root_public_key;
  return publicKey ? [{ tenant, trustDomain, publicKey }] : [];
}

export class Follower implements Extension {
  /** Why the tenants could not be listed. */
  fault?: Refusal;
  readonly #broker: Broker;
  readonly #upstream: Upstream;
  readonly #links = new Map<string, Link>();
  /** The tenants that were promoted. */
  readonly #dropped = new Set<string>();
  readonly #stop = new AbortController();
  readonly #surveying: Promise<void>;

  constructor(broker: Broker, upstream: Upstream) {
    this.#broker = broker;
    this.#upstream = upstream;
    this.#surveying = this.#survey();
  }

  get url(): string {
    return this.#upstream.url;
  }

  linkOf(tenant: string): Link | undefined {
    return this.#links.get(tenant);
  }

  /** Resolves once a log has stopped growing. It goes on by itself after a few seconds. */
  async pause(tenant: string): Promise<void> {
    const link = this.#links.get(tenant);
    await link?.stop();
    if (!link || this.#links.get(tenant) !== link || this.#stop.signal.aborted) return;
    this.#links.set(tenant, new Link(this.#broker, this.#upstream, tenant, PAUSE_MS));
  }

  /** Stops following a tenant for good. Returns whether any other is still followed. */
  async drop(tenant: string): Promise<boolean> {
    const link = this.#links.get(tenant);
    this.#dropped.add(tenant);
    this.#links.delete(tenant);
    if (this.#links.size === 0) this.#stop.abort();
    await link?.stop();
    return this.#links.size > 0;
  }

  /** Passes on a signed epoch, in case the old leader is alive. Nothing depends on its arrival. */
  tellOldLeader(tenant: string, body: Uint8Array): void {
    this.#upstream.ask(tenant, "epochs", { body, signal: this.#broker.stopping })
      .then(jsonOf).catch(() => {});
  }

  async close(): Promise<void> {
    this.#stop.abort();
    await this.#surveying;
    await Promise.all(this.#links.values().map((link) => link.stop()));
  }

  /** Only the leader can say whether a key without a chain is a root's or the operator's. */
  async #survey(): Promise<void> {
    const { trust, log } = this.#broker;
    const { tenantId, chain, publicKey, keyId } = this.#upstream.signer;
    const { signal } = this.#stop;
    const mayBeOperator = chain.length === 0 && (trust.operatorKeyId ?? keyId) === keyId;
    if (!mayBeOperator) return this.#follow(tenantId);
    do {
      try {
        const answer = await this.#upstream.ask(ALL_TENANTS, "", { signal });
        const { tenants } = shaped(TENANTS, await jsonOf(answer));
        trust.takeOperator(publicKey);
        for (const tenant of tenants) this.#follow(tenant);
        this.fault = undefined;
      } catch (error) {
        const fault = asFault(error);
        const stranger = fault.code === "unresolvable_delegation";
        if (stranger && trust.operatorKeyId !== keyId) return this.#follow(tenantId);
        if (fault.code !== this.fault?.code && !signal.aborted) {
          log.warn("Cannot follow just now", { leader: this.url, detail: fault.message });
        }
        this.fault = fault;
      }
    } while (await sleep(SURVEY_MS, true, { signal }).catch(() => false));
  }

  #follow(tenant: string): void {
    if (this.#links.has(tenant) || this.#dropped.has(tenant) || this.#stop.signal.aborted) return;
    this.#links.set(tenant, new Link(this.#broker, this.#upstream, tenant));
  }
}
