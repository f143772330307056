import { decodeProtectedHeader } from "jose/decode/protected_header";
import { decodeJwt } from "jose/jwt/decode";
import { SignJWT } from "jose/jwt/sign";
import { jwtVerify } from "jose/jwt/verify";
import { isIdentifier } from "../envelope/identifier.ts";
import { Refusal } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { isKeyId } from "./key_id.ts";
import { importPublicKey } from "./signature.ts";

/** The tenant in an operator's token for a request that concerns all of them. */
export const ALL_TENANTS = "*";

const AUDIENCE = "countersign:";

/** What a bearer token says about its holder. */
export interface TokenClaims {
  keyId: string;
  tenant: string;
  chain: readonly string[];
  /** Milliseconds since 1970. */
  expiresAt: number;
}

/** Makes a self-signed JWT. `expiresAt` is rounded down to a second. */
export function signToken(claims: TokenClaims, privateKey: CryptoKey): Promise<string> {
  return new SignJWT({ delegation_chain: claims.chain })
    .setProtectedHeader({ alg: "EdDSA", kid: claims.keyId })
    .setAudience(AUDIENCE + claims.tenant)
    .setIssuedAt()
    .setExpirationTime(new Date(claims.expiresAt))
    .sign(privateKey);
}

/**
 * Reads a token's claims without verifying them, to find the key that should have signed it.
 *
 * @throws {Refusal} `unauthenticated` if it does not have a token's form.
 */
export function readToken(text: string): TokenClaims {
  const { kid, aud, exp, delegation_chain: chain = [] } = decode(text);
  if (!isKeyId(kid)) throw refused('its "kid" header must be the id of the signing key');
  const tenant = typeof aud === "string" && aud.startsWith(AUDIENCE) && aud.slice(AUDIENCE.length);
  if (!tenant || (tenant !== ALL_TENANTS && !isIdentifier(tenant))) {
    throw refused(`its "aud" claim must be "${AUDIENCE}TENANT"`);
  }
  if (typeof exp !== "number") throw refused('its "exp" claim must be a number of seconds');
  if (!Array.isArray(chain) || chain.length > LIMITS.chainDepth || !chain.every(isIdentifier)) {
    throw refused(`its "delegation_chain" must list at most ${LIMITS.chainDepth} delegation ids`);
  }
  return { keyId: kid, tenant, chain, expiresAt: exp * 1000 };
}

/**
 * Checks that this key signed the token, for this tenant, and that it is in date at `now`.
 *
 * @throws {Refusal} `unauthenticated`, whatever the fault.
 */
export async function verifyToken(
  text: string,
  publicKey: Uint8Array,
  tenant: string,
  now: number = Date.now(),
): Promise<TokenClaims> {
  const claims = readToken(text);
  const key = await importPublicKey(publicKey);
  if (!key) throw refused("its key is not a sound Ed25519 key");
  const { payload } = await jwtVerify(text, key, {
    algorithms: ["EdDSA"],
    audience: AUDIENCE + tenant,
    requiredClaims: ["iat", "exp"],
    currentDate: new Date(now),
  }).catch((error: Error) => {
    throw refused(claims.expiresAt <= now ? "it has expired; make a new one" : error.message);
  });
  if (claims.expiresAt > now + LIMITS.tokenLifetimeMs) {
    throw refused("it expires more than 24 hours from now");
  }
  if (payload.iat! * 1000 > now + LIMITS.clockSkewMs) {
    throw refused("it was issued in the future; check the signer's clock");
  }
  return claims;
}

function decode(text: string): Record<string, unknown> {
  try {
    return { ...decodeJwt(text), kid: decodeProtectedHeader(text).kid };
  } catch {
    throw refused("it is not a JWT; `countersign token` prints one");
  }
}

function refused(why: string): Refusal {
  return new Refusal("unauthenticated", `The token is refused: ${why}.`);
}
