// Every kind of credential that must not get in, with the answer that it must get.
import { SignJWT } from "jose/jwt/sign";
import { UnsecuredJWT } from "jose/jwt/unsecured";
import { BROKER_CAPABILITIES } from "../../protocol/keys/authority.ts";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { Api, inMs } from "../support/api.ts";

export const EVERYTHING = [...BROKER_CAPABILITIES, "thread.write"];

/** Keys whose authority has ended or never began. It moves the scene's clock on. */
export async function voidKeys({ root, neighbour, broker: { url }, advanceClock }) {
  const claiming = (credential, delegation_chain) =>
    Api.of({ url, credential: { ...credential, delegation_chain } });
  const expired = await root.delegate(EVERYTHING, { expires_at: inMs(10 * 60_000) });
  const [revoked, withdrawn, parent, valid] = await Promise.all(
    [1, 2, 3, 4].map(() => root.delegate(EVERYTHING)),
  );
  const orphan = await parent.delegate(EVERYTHING);
  await root.revoke(revoked);
  await root.revoke({ key_id: withdrawn.signer.keyId });
  await root.revoke(parent);
  const [weak, foreign] = [generateCredential("acme"), generateCredential("acme")];
  await root.delegate(["thread.write"], {}, weak);
  const abroad = await neighbour.delegate(EVERYTHING, {}, foreign);
  advanceClock(20 * 60_000);

  const unknown = "unresolvable_delegation";
  return [
    ["an expired delegation", expired, "delegation_expired"],
    ["a revoked delegation", revoked, "key_compromised"],
    ["a revoked key", withdrawn, "key_compromised"],
    ["a key whose parent is revoked", orphan, "key_compromised"],
    ["an unknown key", await claiming(generateCredential("acme"), []), unknown],
    ["a key of another tenant", await claiming(foreign, abroad.signer.chain), unknown],
    ["a key that names another's delegation", await claiming(weak, valid.signer.chain), unknown],
    ["a delegate that claims to be a root", await claiming(weak, []), unknown],
  ] as [string, Api, string][];
}

/** Tokens that prove nothing, though each is close to the root's own. */
export async function voidTokens({ root, neighbour }): Promise<Record<string, string>> {
  const token = await root.signer.token();
  const [header, payload, signature] = token.split(".");
  const claims = JSON.parse(atob(payload.replaceAll("-", "+").replaceAll("_", "/")));
  const kid = root.signer.keyId;
  const none = new TextEncoder().encode(JSON.stringify({ alg: "none", kid }))
    .toBase64({ alphabet: "base64url", omitPadding: true });
  const foreign = await neighbour.signer.token({ tenant: "acme" });
  return {
    "no token": undefined,
    "no JWT": "letmein",
    "an expired token": await root.signer.token({ ttlMs: 60_000 }),
    "alg: none": `${none}.${payload}.`,
    "alg: none, with the real signature": `${none}.${payload}.${signature}`,
    "alg: none, without a key": new UnsecuredJWT(claims).encode(),
    "HMAC under the public key": await new SignJWT(claims).setProtectedHeader({ alg: "HS256", kid })
      .sign(Uint8Array.fromBase64(root.signer.publicKey, { alphabet: "base64url" })),
    "another key's signature": `${header}.${payload}.${foreign.split(".")[2]}`,
    "another tenant's token": await neighbour.signer.token(),
    "a token made out to another tenant": await root.signer.token({ tenant: "neighbour" }),
    "a token made out to all tenants": await root.signer.token({ tenant: "*" }),
  };
}
