import { openDB } from "idb";
import { type Enrolment, exportPublicKey, Signer } from "../../client/mod.ts";

const DAY_MS = 24 * 60 * 60_000;

/**
 * This browser's signer, enrolled again when its delegation nears its end. The private key cannot be
 * exported, so it never leaves the browser, and the backend sees only the public half.
 */
export function currentSigner(): Promise<Signer> {
  return navigator.locks.request("enrolment", async () => {
    const db = await openDB("notepad", 1, { upgrade: (db) => db.createObjectStore("device") });
    const saved: { keys: CryptoKeyPair; enrolment: Enrolment } | undefined = await db
      .get("device", "identity");
    if (saved && Date.parse(saved.enrolment.expires_at!) > Date.now() + 2 * DAY_MS) {
      return Signer.fromKeyPair(saved.keys, saved.enrolment);
    }
    const keys = saved?.keys ??
      await crypto.subtle.generateKey("Ed25519", false, ["sign"]) as CryptoKeyPair;
    const response = await fetch(`/enrol?key=${await exportPublicKey(keys)}`, { method: "POST" });
    if (!response.ok) throw new Error(await response.text());
    const enrolment: Enrolment = await response.json();
    await db.put("device", { keys, enrolment }, "identity");
    return Signer.fromKeyPair(keys, enrolment);
  });
}
