import assert from "node:assert/strict";
import { SignJWT, UnsecuredJWT } from "jose";
import { generateCredential } from "../../protocol/keys/credential.ts";
import { parsePublicKey } from "../../protocol/keys/key_id.ts";
import { Signer } from "../../protocol/keys/signer.ts";
import { readToken, verifyToken } from "../../protocol/keys/token.ts";

const credential = { ...generateCredential("acme"), delegation_chain: ["agent", "team"] };
const key = parsePublicKey(credential.x);
const signer = await Signer.from(credential);
const UNAUTHENTICATED = { code: "unauthenticated" };
const now = Math.floor(Date.now() / 1000);
const claims = { aud: "countersign:acme", iat: now, exp: now + 60, delegation_chain: [] };

function handmade(changes) {
  return new SignJWT({ ...claims, ...changes })
    .setProtectedHeader({ alg: "EdDSA", kid: signer.keyId }).sign({ ...credential });
}

Deno.test("a token names its key, tenant and chain, and lasts until its expiry", async () => {
  const token = await signer.token({ ttlMs: 60_000 });
  const { expiresAt, ...named } = readToken(token);
  assert.deepEqual(named, { keyId: signer.keyId, tenant: "acme", chain: ["agent", "team"] });
  await verifyToken(token, key, "acme", expiresAt - 1);
  await assert.rejects(verifyToken(token, key, "acme", expiresAt), /expired/);
});

Deno.test("a token is good for one key and one tenant", async () => {
  const token = await signer.token();
  const stranger = parsePublicKey(generateCredential("acme").x);
  await assert.rejects(verifyToken(token, stranger, "acme"), UNAUTHENTICATED);
  await assert.rejects(verifyToken(token, key, "other"), UNAUTHENTICATED);
  const forAll = await signer.token({ tenant: "*" });
  assert.equal((await verifyToken(forAll, key, "*")).tenant, "*");
  await assert.rejects(verifyToken(forAll, key, "acme"), UNAUTHENTICATED);
});

Deno.test("a token with a missing, malformed or overreaching claim is refused", async () => {
  await verifyToken(await handmade({}), key, "acme");
  const faults = [
    { iat: undefined },
    { exp: undefined },
    { exp: now + 25 * 3600 },
    { iat: now + 600, exp: now + 700 },
    { aud: ["countersign:acme"] },
    { delegation_chain: "agent" },
    { delegation_chain: ["a", "b", "c"] },
  ];
  for (const fault of faults) {
    await assert.rejects(verifyToken(await handmade(fault), key, "acme"), UNAUTHENTICATED);
  }
});

Deno.test("only EdDSA makes a token", async () => {
  const keyedByPublicKey = await new SignJWT(claims)
    .setProtectedHeader({ alg: "HS256", kid: signer.keyId }).sign(key);
  for (const token of [keyedByPublicKey, new UnsecuredJWT(claims).encode(), "a.b.c", ""]) {
    await assert.rejects(verifyToken(token, key, "acme"), UNAUTHENTICATED);
  }
});
