import { ed25519 } from "@noble/curves/ed25519.js";
import { TRUST_DOMAINS, type TrustDomain } from "../envelope/generated/tables.ts";
import { isIdentifier, parseIdentifier } from "../envelope/identifier.ts";
import { parseTime } from "../envelope/time.ts";
import { Refusal } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { base64url, isKeyText } from "./key_id.ts";

/** Where a key stands in a tenant: the part of a credential that holds no secret. */
export interface Enrolment {
  tenant_id: string;
  trust_domain: TrustDomain;
  /** Delegation ids, the key's own first. Empty for a root. */
  delegation_chain: string[];
  /** The root that the key descends from, which its holder can verify history against. */
  root_public_key?: string;
  /** When the key's delegation ends. A reminder for the holder: the broker has its own copy. */
  expires_at?: string;
}

/** The content of a credential file: a private Ed25519 JWK (RFC 8037) and its enrolment. */
export interface Credential extends Enrolment {
  kty: "OKP";
  crv: "Ed25519";
  x: string;
  d: string;
}

/** Makes a new key. It has no rights until a broker takes it as a root or an operator. */
export function generateCredential(
  tenantId: string,
  trustDomain: TrustDomain = "tenant",
): Credential {
  parseIdentifier(tenantId, "tenant_id");
  const { secretKey, publicKey } = ed25519.keygen();
  return {
    kty: "OKP",
    crv: "Ed25519",
    x: base64url(publicKey),
    d: base64url(secretKey),
    tenant_id: tenantId,
    trust_domain: trustDomain,
    delegation_chain: [],
  };
}

/**
 * Reads the text of a credential file. Members that it does not know are kept.
 *
 * @throws {Refusal} Naming the member at fault. It never quotes the private key.
 */
export function parseCredential(text: string): Credential {
  const file = parseObject(text);
  if (file.kty !== "OKP" || file.crv !== "Ed25519") {
    throw faulty('it must be an Ed25519 JWK, with "kty": "OKP" and "crv": "Ed25519"');
  }
  if (file.d === undefined) throw faulty('it has no "d", so it is only a public key');
  if (!isKeyText(file.d)) throw faulty('"d" must be 32 bytes in unpadded base64url');
  const secretKey = Uint8Array.fromBase64(file.d, { alphabet: "base64url" });
  if (file.x !== base64url(ed25519.getPublicKey(secretKey))) {
    throw faulty('"x" is not the public half of "d"');
  }
  checkEnrolment(file);
  return file as unknown as Credential;
}

function parseObject(text: string): Record<string, unknown> {
  try {
    // `trim` takes a BOM with the white space.
    return { ...JSON.parse(text.trim()) };
  } catch {
    // The parser's own message may quote the private key.
    throw faulty("it is not JSON");
  }
}

function checkEnrolment(file: Record<string, unknown>): void {
  const { delegation_chain: chain, root_public_key: root, expires_at: expiry } = file;
  if (!isIdentifier(file.tenant_id)) {
    throw faulty('"tenant_id" must be 1 to 63 lower-case letters, digits or hyphens');
  }
  if (!TRUST_DOMAINS.includes(file.trust_domain as TrustDomain)) {
    throw faulty(`"trust_domain" must be ${TRUST_DOMAINS.join(" or ")}`);
  }
  if (!Array.isArray(chain) || chain.length > LIMITS.chainDepth || !chain.every(isIdentifier)) {
    throw faulty(`"delegation_chain" must list at most ${LIMITS.chainDepth} delegation ids`);
  }
  if (root !== undefined && !isKeyText(root)) {
    throw faulty('"root_public_key" must be 32 bytes in unpadded base64url');
  }
  if (expiry !== undefined) parseTime(String(expiry), "expires_at");
}

function faulty(why: string): Refusal {
  return new Refusal("bad_request", `This is not a credential: ${why}.`);
}
