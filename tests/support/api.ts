// The broker as a user with curl meets it: no SDK, no retries.
import assert from "node:assert/strict";
import { jsonLines } from "../../client/ndjson.ts";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { Signer } from "../../protocol/keys/signer.ts";

export const inMs = (ms) => new Date(Date.now() + ms).toISOString();
export const ndjson = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join("");
export const parseLines = (text) =>
  text.split("\n").filter(Boolean).map((line) => JSON.parse(line));

/** One key's way to a broker. Paths without a leading slash lie under its tenant. */
export class Api {
  url: string;
  signer: Signer;
  sequence = 0;

  constructor(url, signer) {
    this.url = url;
    this.signer = signer;
  }

  static async of({ url, credential }) {
    return new Api(url, await Signer.from(credential));
  }

  /** The subject of something in the workspace `ops`. */
  subject(rest) {
    return `ol.v1.tenant.${this.signer.tenantId}.workspace.ops.${rest}`;
  }

  async fetch(method, path, body?, headers = {}) {
    const raw = body === undefined || typeof body === "string" || body instanceof Uint8Array;
    const base = path.startsWith("/")
      ? this.url
      : `${this.url}/v1/tenants/${this.signer.tenantId}/`;
    return await fetch(base + path, {
      method,
      body: raw ? body as BodyInit : JSON.stringify(body),
      headers: { authorization: `Bearer ${await this.signer.token()}`, ...headers },
    });
  }

  async call(method, path, body?, headers?) {
    const response = await this.fetch(method, path, body, headers);
    const bytes = await response.bytes();
    const text = new TextDecoder().decode(bytes);
    const type = response.headers.get("content-type") ?? "";
    const parsed = type.includes("ndjson")
      ? parseLines(text)
      : /json/.test(type) && text && JSON.parse(text);
    return { status: response.status, headers: response.headers, bytes, text, body: parsed };
  }

  /** The body of a request that must succeed. */
  async ok(method, path, body?, headers?) {
    const answer = await this.call(method, path, body, headers);
    assert.ok(answer.status < 300, answer.text);
    return answer.body;
  }

  /** A signed envelope: by default, a chat message in the thread `t1` of the workspace `ops`. */
  envelope(fields: Record<string, unknown> = {}) {
    const id = crypto.randomUUID();
    return this.signer.sign({
      protocol_version: "1.3",
      event_id: id as string,
      event_type: "chat.message",
      trust_domain: this.signer.trustDomain,
      tenant_id: this.signer.tenantId,
      workspace_id: "ops",
      thread_id: "t1",
      occurred_at: inMs(0),
      sequence: this.sequence++,
      correlation_id: id,
      payload: { role: "human", text: "hello" } as Record<string, unknown>,
      ...fields,
    });
  }

  send(envelope) {
    return this.call("POST", "/v1/events", envelope, { "content-type": "application/json" });
  }

  sendLines(lines) {
    const body = Array.isArray(lines) ? ndjson(lines) : lines;
    return this.call("POST", "/v1/events", body, { "content-type": "application/x-ndjson" });
  }

  async publish(fields?) {
    return await this.send(await this.envelope(fields));
  }

  /** Publishes a chat message that must be accepted, and returns its offset. */
  async say(text, fields = {}) {
    const answer = await this.publish({ payload: { role: "human", text }, ...fields });
    assert.equal(answer.status, 201, answer.text);
    return answer.body.offset;
  }

  /** The texts of the chat messages that a read of `ops` returns. */
  async texts(query = {}) {
    return textsOf(await this.ok("GET", `workspaces/ops/events?${new URLSearchParams(query)}`));
  }

  statement(kind, fields) {
    return this.signer.sign({ kind, tenant_id: this.signer.tenantId, ...fields });
  }

  /** Offers a delegation to a new key, and returns the answer with that key's way in. */
  async offer(capabilities, fields = {}, credential = generateCredential(this.signer.tenantId)) {
    const { trustDomain: trust_domain, expiresAt = Date.now() + 3600_000, chain } = this.signer;
    const delegation = await this.statement("delegation", {
      delegation_id: crypto.randomUUID(),
      trust_domain,
      public_key: credential.x,
      capabilities,
      expires_at: new Date(expiresAt).toISOString(),
      ...fields,
    });
    const { delegation_id, expires_at } = delegation;
    const enrolled = {
      ...credential,
      trust_domain,
      expires_at,
      delegation_chain: [delegation_id, ...chain],
    };
    const api = await Api.of({ url: this.url, credential: enrolled });
    return { ...await this.call("POST", "delegations", delegation), api, delegation };
  }

  async delegate(capabilities, fields?, credential?) {
    const { status, text, api } = await this.offer(capabilities, fields, credential);
    assert.equal(status, 201, text);
    return api;
  }

  /** Revokes another key's delegation, or what `target` names. */
  async revoke(target) {
    const fields = target instanceof Api ? { delegation_id: target.signer.chain[0] } : target;
    return await this.call("POST", "revocations", await this.statement("revocation", fields));
  }

  /** Opens a live stream. `next` gives its next line, or `undefined` at its end. */
  async subscribe(request) {
    const response = await this.fetch("POST", "subscribe", request);
    assert.equal(response.status, 200);
    const lines = jsonLines<never>(response);
    return {
      next: async () => (await lines.next()).value,
      [Symbol.asyncDispose]: async () => void await lines.return(undefined),
    };
  }
}

export function textsOf(items) {
  return items.map((item) => (item.envelope ?? item).payload.text).filter((text) =>
    text !== undefined
  );
}

export function assertRefused(answer, status, code) {
  assert.deepEqual([answer.status, answer.body.code], [status, code], answer.text);
  assert.equal(answer.headers.get("content-type"), "application/problem+json");
}
