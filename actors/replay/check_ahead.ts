/** The stateless checks of records that lie ahead of the store. */
import { Refusal } from "../../protocol/errors.ts";
import { isKeyText, keyIdOf, parsePublicKey } from "../../protocol/keys/key_id.ts";
import { readStatement } from "../../protocol/keys/read.ts";
import { BODIES } from "../../protocol/log/bodies.ts";
import type { LogRecord, RecordKind } from "../../protocol/log/record.ts";
import type { Broker } from "../broker.ts";
import { findKeys } from "../journal/intake.ts";
import type { NamedRegistry } from "../registries.ts";
import { type Entry, isRejection, type Rejection } from "../verifier/entry.ts";

const ENROLMENTS: readonly RecordKind[] = ["given_root", "root", "delegation", "node_key"];

/**
 * Checks a log's records before those that precede them are stored, by reading the keys and the
 * registries out of them first. That trusts nothing: a key's id is its hash, and the conductor
 * still judges every record, those ones included, in order.
 */
export class CheckAhead {
  readonly #broker: Broker;
  readonly #tenant: string;
  #registry: NamedRegistry;
  /** For each list of records that is not yet stored, the keys that it brings. */
  readonly #unstored: Map<string, Uint8Array>[] = [];

  /** @param registry The one in force before the first record. */
  constructor(broker: Broker, tenant: string, registry: NamedRegistry) {
    this.#broker = broker;
    this.#tenant = tenant;
    this.#registry = registry;
  }

  /** Checks the records that come next. Call {@linkcode stored} once for each call of this. */
  async check(records: LogRecord[]): Promise<(Entry | Rejection)[]> {
    const keys = new Map<string, Uint8Array>();
    this.#unstored.push(keys);
    const parts = [{ registry: this.#registry, records: [] as LogRecord[] }];
    for (const record of records) {
      parts.at(-1)!.records.push(record);
      if (ENROLMENTS.includes(record.kind)) {
        const key = attempt(() => valueOf(record).public_key);
        if (isKeyText(key)) keys.set(keyIdOf(parsePublicKey(key)), parsePublicKey(key));
      } else if (record.kind === "registry") {
        const read = () => this.#broker.registries.from(BODIES.registry.parse(valueOf(record)));
        this.#registry = attempt(read) ?? this.#registry;
        parts.push({ registry: this.#registry, records: [] });
      }
    }
    const tenant = this.#tenant;
    const checked = await Promise.all(
      parts.map(({ registry, records }) =>
        this.#broker.verifiers.verify(records, { tenant, registry, findKeys: this.#findKeys })
      ),
    );
    return checked.flat().map((one, index) => this.#vouchedFor(one, records[index]) ?? one);
  }

  /** Says that the oldest list of records has been stored. */
  stored(): void {
    this.#unstored.shift();
  }

  #findKeys = async (tenant: string, keyIds: string[]): Promise<Map<string, Uint8Array>> => {
    // These first: a key that leaves them meanwhile is in the store by then.
    const ahead = this.#unstored.flatMap((keys) =>
      [...new Set(keyIds)].filter((id) => keys.has(id)).map((id) => [id, keys.get(id)!] as const)
    );
    return new Map([...ahead, ...await findKeys(this.#broker, tenant, keyIds)]);
  };

  /** A root that was given here needs no signature, so the operator who signed it may be unknown. */
  #vouchedFor(checked: Entry | Rejection, { kind, body }: LogRecord): Entry | undefined {
    if (kind !== "root" || !isRejection(checked)) return undefined;
    if (checked.problem.code !== "unresolvable_delegation") return undefined;
    const { statement, canonical } = readStatement(body, kind);
    return this.#broker.trust.includes(statement)
      ? { kind, body: canonical, value: statement }
      : undefined;
  }
}

/** The entries before the first record that failed, and why it did. */
export function untilRejection(
  checked: (Entry | Rejection)[],
): { entries: Entry[]; rejection?: Refusal } {
  const bad = checked.findIndex(isRejection);
  if (bad < 0) return { entries: checked as Entry[] };
  const rejection = Refusal.from((checked[bad] as Rejection).problem);
  return { entries: checked.slice(0, bad) as Entry[], rejection };
}

function valueOf({ body }: LogRecord): Record<string, unknown> {
  return JSON.parse(new TextDecoder().decode(body));
}

/** A malformed record is passed over here, and refused in its turn. */
function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
