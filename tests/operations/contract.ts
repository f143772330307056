// Holds a broker's answers against the description that it serves.
import assert from "node:assert/strict";
import { Ajv2020 } from "ajv/dist/2020.js";
import { Api } from "../support/api.ts";

export class Contract {
  /** Each operation's successes that have not been seen yet. */
  unseen = new Set<string>();
  #ajv = new Ajv2020({ strict: false, validateFormats: false });
  #document;

  constructor(document) {
    // The description leaves room for new members, but must list all of today's.
    this.#document = JSON.parse(
      JSON.stringify(document),
      (name, value) =>
        value?.type === "object" && value.properties && name !== "Envelope"
          ? { additionalProperties: false, ...value }
          : value,
    );
    for (const { name, responses } of this.operations) {
      for (const status of Object.keys(responses)) {
        if (status !== "default") this.unseen.add(`${name} ${status}`);
      }
    }
  }

  get operations() {
    return Object.keys(this.#document.paths).flatMap((path) =>
      Object.keys(this.#document.paths[path]).map((key) => {
        const method = key.toUpperCase();
        return { ...this.#document.paths[path][key], method, path, name: `${method} ${path}` };
      })
    );
  }

  validate(schema, value, where) {
    const check = this.#ajv.compile({ ...schema, components: this.#document.components });
    assert(
      check(value),
      `${where}: ${this.#ajv.errorsText(check.errors)}: ${JSON.stringify(value)}`,
    );
  }

  /** Checks an exchange. `values` are the answer's JSON, or its lines. */
  check(method: string, sent, response: Response, values: unknown[]) {
    const url = new URL(response.url);
    const operation = this.operations.find((one) =>
      one.method === method &&
      new RegExp(`^${one.path.replace("{path}", ".+").replace(/{\w+}/g, "[^/]+")}$`)
        .test(url.pathname)
    );
    assert(operation, `${method} ${url.pathname} is not described`);
    const where = `${operation.name} ${response.status}`;
    const answer = response.ok
      ? operation.responses[response.status]
      : this.#document.components.responses.Refused;
    assert(answer, `${where} is not described`);
    this.unseen.delete(where);

    for (const name of Object.keys(answer.headers ?? {})) {
      // A stream of events has its cursors inside.
      if (url.searchParams.get("live") !== "sse") assert(response.headers.has(name), where);
    }
    if (method !== "HEAD" && response.status !== 204) {
      const [type] = response.headers.get("content-type").split(";");
      assert(answer.content[type], `${where} is not described as ${type}`);
      for (const value of values) this.validate(answer.content[type].schema, value, where);
    }
    if (!response.ok) return;
    for (const name of url.searchParams.keys()) {
      assert(operation.parameters.some((one) => one.name === name), `${where} has no ?${name}`);
    }
    if (sent?.constructor === Object) {
      this.validate(operation.requestBody.content["application/json"].schema, sent, where);
    }
  }
}

/** An `Api` whose every call is held against a contract. */
export class CheckedApi extends Api {
  contract: Contract;

  override async call(method, path, body?, headers?) {
    const response = await this.fetch(method, path, body, headers);
    const answer = await Api.prototype.call.call({ fetch: () => response }, method, path);
    const lines = response.headers.get("content-type")?.includes("ndjson");
    this.contract.check(
      method,
      body,
      response,
      lines ? answer.body : answer.body ? [answer.body] : [],
    );
    return answer;
  }
}
