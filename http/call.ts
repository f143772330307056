import type { z } from "zod";
import { Access } from "../actors/access.ts";
import type { Broker } from "../actors/broker.ts";
import { parseIdentifier } from "../protocol/envelope/identifier.ts";
import { Refusal, type RefusalCode } from "../protocol/errors.ts";
import type { TokenClaims } from "../protocol/keys/token.ts";
import { LIMITS } from "../protocol/limits.ts";
import { parseDocument, shaped } from "../protocol/shape.ts";
import { parseId } from "../protocol/topic/id.ts";
import { epochOf } from "../store/head.ts";
import type { BodyBudget } from "./body.ts";

/** Names the highest epoch that its sender knows a tenant's log to have reached. */
export const EPOCH_HEADER = "Countersign-Epoch";

/** A JSON body that is no envelope is small: at most two long lists of ids. */
const DOCUMENT_BYTES = 4 * 1024 * 1024;

/** One request, as a route sees it. */
export class Call implements Disposable {
  readonly broker: Broker;
  readonly request: Request;
  params: Record<string, string> = {};
  /** Set once a token's signature has been checked. */
  caller?: TokenClaims;
  /** Of the tenant's log, once the caller has been let in. */
  epoch?: number;
  /** What this request was refused for, in whole or by the line. */
  refusals: RefusalCode[] = [];
  readonly #budget: BodyBudget;
  readonly #held = new DisposableStack();

  constructor(broker: Broker, budget: BodyBudget, request: Request) {
    this.broker = broker;
    this.#budget = budget;
    this.request = request;
  }

  /** Aborted if the caller goes away before it has its answer. */
  get signal(): AbortSignal {
    return this.request.signal;
  }

  get tenant(): string {
    return parseIdentifier(this.params.tenant, "The tenant");
  }

  get workspace(): string {
    return parseIdentifier(this.params.workspace, "The workspace");
  }

  /** A topic or commit id from the path. */
  id(name: string): string {
    parseId(this.params[name]);
    return this.params[name];
  }

  /** Checks the bearer token's signature. */
  async authenticate(tenant: string = this.tenant): Promise<void> {
    const [, token] = /^Bearer +(\S+)$/i.exec(this.request.headers.get("authorization") ?? "") ??
      [];
    if (!token) {
      throw new Refusal(
        "unauthenticated",
        "Send Authorization: Bearer TOKEN; `countersign token` prints one.",
      );
    }
    this.caller = await this.broker.tokens.verify(token, tenant);
  }

  /** Judges the caller as of now. Call it after reading the body, which may have taken a while. */
  async access(): Promise<Access> {
    const access = await Access.open(this.broker, this.caller!);
    this.epoch = epochOf(access.head);
    this.broker.requireEpoch(access.tenant, access.head, this.seenEpoch);
    return access;
  }

  /** What {@linkcode access} does about epochs, for a write that takes no token. */
  fence = async (tenant: string): Promise<void> => {
    this.epoch = await this.broker.fence(tenant, this.seenEpoch);
  };

  /** The highest epoch that the caller says it has seen. */
  get seenEpoch(): number {
    return Number(this.request.headers.get(EPOCH_HEADER));
  }

  query<T>(shape: z.ZodType<T>): T {
    return shaped(shape, Object.fromEntries(new URL(this.request.url).searchParams));
  }

  bytes(limit: number = LIMITS.requestBytes): Promise<Uint8Array> {
    return this.#budget.read(this.request, limit, this.#held);
  }

  /** The JSON body. None at all counts as `{}`. */
  async json<T>(shape: z.ZodType<T>): Promise<T> {
    const bytes = await this.bytes(DOCUMENT_BYTES);
    return shaped(shape, bytes.length === 0 ? {} : parseDocument(bytes));
  }

  /** Whether a header, such as `Accept` or `Content-Type`, names a media type. */
  mentions(header: string, mediaType: string): boolean {
    return this.request.headers.get(header)?.toLowerCase().includes(mediaType) ?? false;
  }

  [Symbol.dispose](): void {
    this.#held.dispose();
  }
}
