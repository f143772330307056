import { Refusal } from "../protocol/errors.ts";
import {
  type Authority,
  type BrokerCapability,
  requireCapability,
  requireWithin,
} from "../protocol/keys/authority.ts";
import type { TokenClaims } from "../protocol/keys/token.ts";
import type { Attribution } from "../protocol/log/record.ts";
import type { Head } from "../store/head.ts";
import { View } from "../store/view.ts";
import type { Broker } from "./broker.ts";
import { stopping } from "./core/supervisor.ts";
import { takeTurn } from "./core/turns.ts";
import { INTEREST, type Watch } from "./feed.ts";

/** A token's holder, judged as of one head of the tenant's log. Every read goes through one. */
export class Access {
  readonly broker: Broker;
  readonly caller: TokenClaims;
  readonly view: View;
  readonly head: Head;
  readonly authority: Authority;
  /** The last offset that may be shown. */
  readonly visible: number;
  /** How many announcements the feed had made before the head was read. */
  readonly #heard: number;

  private constructor(
    fields: Pick<Access, "broker" | "caller" | "view" | "head" | "authority" | "visible">,
    heard: number,
  ) {
    this.#heard = heard;
    this.broker = fields.broker;
    this.caller = fields.caller;
    this.view = fields.view;
    this.head = fields.head;
    this.authority = fields.authority;
    this.visible = fields.visible;
  }

  /**
   * @param caller From a token whose signature is good.
   * @throws {Refusal} If the token or its key's delegation has ended, or never began.
   */
  static async open(broker: Broker, caller: TokenClaims): Promise<Access> {
    const { tenant } = caller;
    const now = broker.clock();
    if (broker.stopping.aborted) throw stopping();
    broker.roles.requireWhole(tenant);
    const view = new View(broker.database, tenant);
    const heard = broker.feed.announcements;
    const head = await broker.drafts.headOf(tenant);
    const { authority } = await broker.conductors.ask(tenant, {
      type: "resolve",
      view,
      head,
      caller,
      now,
    });
    if (now >= caller.expiresAt) {
      throw new Refusal("unauthenticated", "The token has expired; make a new one.");
    }
    const visible = Math.min(head.offset, await broker.watermark.of(tenant));
    return new Access({ broker, caller, view, head, authority, visible }, heard);
  }

  get tenant(): string {
    return this.caller.tenant;
  }

  /** How long until the token or the delegation ends. */
  get remainingMs(): number {
    return Math.min(this.caller.expiresAt, this.authority.expiresAt) - this.broker.clock();
  }

  /** The same caller, judged again as of now. */
  renew(): Promise<Access> {
    return Access.open(this.broker, this.caller);
  }

  /** @throws {Refusal} Unless the caller has one of these capabilities, and may use it there. */
  require(
    capability: BrokerCapability | BrokerCapability[],
    workspace?: string,
    topic?: string,
  ): void {
    requireCapability(this.authority, ...[capability].flat());
    if (workspace !== undefined) requireWithin(this.authority, "workspaces", workspace);
    if (topic !== undefined) requireWithin(this.authority, "topics", topic);
  }

  /** What a record that this caller writes in a workspace says of it. */
  attribution(workspace: string): Attribution {
    return { workspace, keyId: this.caller.keyId, chain: this.caller.chain };
  }

  /** Resolves once something that was read as of this offset may be shown. */
  async reveal(offset = 0): Promise<void> {
    if (offset > this.visible) await this.broker.watermark.reach(this.tenant, offset);
  }

  /** Watches these interests, and revocations. Renew the access after starting to watch. */
  watch(interests: readonly string[]): Watch {
    return this.broker.feed.watch(this.tenant, [INTEREST.revocations, ...interests]);
  }

  /**
   * Calls `look` now, and again after each piece of news, until it returns something or the time is
   * up. Each call gets a current access, and may shorten the wait that follows it.
   */
  async poll<T>(
    interests: readonly string[],
    waitMs: number,
    signal: AbortSignal,
    look: (access: Access, lookAgainIn: (ms: number) => void) => Promise<T | undefined>,
  ): Promise<T | undefined> {
    using watch = this.watch(interests);
    const deadline = performance.now() + waitMs;
    // Unless there was news just before the watch began, this access is as good as a new one.
    let current = this.broker.feed.announcements === this.#heard;
    for (; !signal.aborted; current = false) {
      const access = current ? this : await this.renew();
      let pause = access.remainingMs;
      const found = await look(access, (ms) => pause = Math.min(pause, ms));
      const left = deadline - performance.now();
      if (found !== undefined || (left <= 0 && pause > 0)) return found;
      await watch.next(Math.min(left, pause), signal);
      await takeTurn(this.tenant);
    }
  }

  /** Passes on the pages of a long answer for as long as the caller's authority lasts. */
  async *guard<Page>(pages: AsyncIterable<Page>): AsyncGenerator<Page> {
    let first = true;
    for await (const page of pages) {
      if (!first) await this.renew();
      first = false;
      yield page;
    }
  }
}
