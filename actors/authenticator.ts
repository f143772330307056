import { LRUCache } from "lru-cache";
import { Refusal } from "../protocol/errors.ts";
import { readToken, type TokenClaims, verifyToken } from "../protocol/keys/token.ts";
import type { Broker } from "./broker.ts";
import { findKeys } from "./journal/intake.ts";
import { unknownKey } from "./verifier/entry.ts";

/** Checks who signed a token. Whether that key still has any authority is asked on each use. */
export class Authenticator {
  readonly #broker: Broker;
  readonly #verified = new LRUCache<string, TokenClaims>({
    maxSize: 4 * 1024 * 1024,
    sizeCalculation: (_, token) => token.length,
  });

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  /** @throws {Refusal} `unauthenticated`, or `unresolvable_delegation` for an unknown key. */
  async verify(token: string, tenant: string): Promise<TokenClaims> {
    this.#broker.roles.requireWhole(tenant);
    const known = this.#verified.get(token);
    if (known?.tenant === tenant) return known;
    const { keyId, tenant: audience } = readToken(token);
    if (audience !== tenant) {
      throw new Refusal(
        "unauthenticated",
        `The token's "aud" claim must be "countersign:${tenant}".`,
      );
    }
    const publicKey = (await findKeys(this.#broker, tenant, [keyId])).get(keyId);
    if (!publicKey) throw unknownKey();
    const claims = await verifyToken(token, publicKey, tenant, this.#broker.clock());
    this.#verified.set(token, claims);
    return claims;
  }
}
