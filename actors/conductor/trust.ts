import type { TrustDomain } from "../../protocol/envelope/generated/tables.ts";
import { parseIdentifier } from "../../protocol/envelope/identifier.ts";
import { Refusal } from "../../protocol/errors.ts";
import { keyIdOf, parsePublicKey } from "../../protocol/keys/key_id.ts";
import { isSoundKey } from "../../protocol/keys/signature.ts";
import type { Bodies } from "../../protocol/log/bodies.ts";

/** A root that a broker is given, rather than one that another key has signed. */
export interface GivenRoot {
  tenant: string;
  /** `tenant` by default. */
  trustDomain?: TrustDomain;
  /** In base64url. */
  publicKey: string;
}

/** The keys that a broker believes without proof. All other authority descends from them. */
export class Trust {
  readonly roots: readonly Bodies["given_root"][];
  operatorKey?: Uint8Array;
  operatorKeyId?: string;
  /** Take whichever roots a log says it was given. Only a restore that names none does this. */
  anyRoot = false;

  /** @throws {Refusal} If a name or a key is malformed. */
  constructor(roots: readonly GivenRoot[] = [], operator?: string) {
    this.roots = roots.map(({ tenant, trustDomain = "tenant", publicKey }) => {
      parseSoundKey(publicKey, `The root of ${parseIdentifier(tenant, "A root's tenant")}`);
      return { kind: "root", tenant_id: tenant, trust_domain: trustDomain, public_key: publicKey };
    });
    if (operator !== undefined) this.takeOperator(operator);
  }

  /** @throws {Refusal} If the key is malformed. */
  takeOperator(operator: string): void {
    this.operatorKey = parseSoundKey(operator, "The operator's key");
    this.operatorKeyId = keyIdOf(this.operatorKey);
  }

  includes(root: Bodies["given_root"]): boolean {
    return this.anyRoot ||
      this.roots.some(({ tenant_id, trust_domain, public_key }) =>
        tenant_id === root.tenant_id && trust_domain === root.trust_domain &&
        public_key === root.public_key
      );
  }
}

function parseSoundKey(text: string, what: string): Uint8Array {
  const key = parsePublicKey(text, what);
  if (isSoundKey(key)) return key;
  throw new Refusal("bad_request", `${what} is off the curve or of small order; make a new key.`);
}
