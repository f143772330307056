import assert from "node:assert/strict";
import { signingBytes } from "../../protocol/json.ts";
import { generateCredential, parseCredential } from "../../protocol/keys/credential.ts";
import { parsePublicKey } from "../../protocol/keys/key_id.ts";
import { parseSignature, verifySignature } from "../../protocol/keys/signature.ts";
import { Signer } from "../../protocol/keys/signer.ts";

const credential = generateCredential("acme");

Deno.test("a credential survives a BOM, CRLF and members that are not ours", () => {
  const file = { ...credential, use: "sig" };
  const saved = `\uFEFF${JSON.stringify(file, null, 2)}\n\n`.replaceAll("\n", "\r\n");
  assert.deepEqual(parseCredential(saved), file);
});

Deno.test("a faulty credential is refused with the member at fault", () => {
  const faults = {
    kty: "RSA",
    d: undefined,
    x: generateCredential("acme").x,
    tenant_id: "Acme",
    trust_domain: "other",
    delegation_chain: ["a", "b", "c"],
    root_public_key: "short",
    expires_at: "tomorrow",
  };
  for (const [member, value] of Object.entries(faults)) {
    const text = JSON.stringify({ ...credential, [member]: value });
    assert.throws(() => parseCredential(text), { message: new RegExp(`\\b${member}\\b`) });
  }
});

Deno.test("an error never quotes the private key", () => {
  assert.throws(
    () => parseCredential(`{"d": ${credential.d}}`),
    (error: Error) => !error.message.includes(credential.d.slice(0, 5)) && !error.cause,
  );
});

Deno.test("a key that cannot be extracted signs under its enrolment", async () => {
  const keys = await crypto.subtle.generateKey("Ed25519", false, ["sign"]) as CryptoKeyPair;
  const signer = await Signer.fromKeyPair(keys, {
    tenant_id: "acme",
    trust_domain: "tenant",
    delegation_chain: ["browser"],
    root_public_key: credential.x,
  });
  const signed = await signer.sign({ text: "hello" });
  assert.deepEqual(signed.delegation_chain, ["browser"]);
  assert.equal(signer.rootPublicKey, credential.x);
  const key = parsePublicKey(signer.publicKey);
  assert(await verifySignature(key, signingBytes(signed), parseSignature(signed.signature)));
});
