// Signed topic events with chosen parents.
import { Buffer } from "node:buffer";
import { signingBytes } from "../../protocol/json.ts";
import { base64url } from "../../protocol/keys/key_id.ts";
import {
  decodeEvent,
  encodeEvent,
  encodeEventContent,
  encodeTransaction,
  idText,
  inspectEvent,
  parseId,
  Sealer,
  sealObject,
} from "../../protocol/topic/mod.ts";
import { sign } from "../../protocol/topic/seal.ts";

export const BINARY = { accept: "application/octet-stream" };
export const randomBytes = (length = 32) => crypto.getRandomValues(new Uint8Array(length));
export const joined = (events) => new Uint8Array(Buffer.concat(events.map((event) => event.bytes)));

const keyPair = async () => {
  const pair = await crypto.subtle.generateKey("Ed25519", false, ["sign"]) as CryptoKeyPair;
  return { ...pair, raw: new Uint8Array(await crypto.subtle.exportKey("raw", pair.publicKey)) };
};
const named = (bytes: Uint8Array) => ({ id: inspectEvent(bytes).id, bytes });

/** A new topic in the workspace `ops`. */
export async function createDag() {
  const { raw, privateKey } = await keyPair();
  const secrets = { repoId: randomBytes(), branchId: randomBytes(), branchSecret: randomBytes() };
  const sealer = await Sealer.create({ ...secrets, topic: raw, privateKey });
  const id = idText(raw);
  const refTo = (id) => ({ id: parseId(id), key: randomBytes() });
  return {
    id,
    path: `workspaces/ops/topics/${id}`,
    async commit(parents = [], files = []) {
      const body = sealObject(encodeTransaction(randomBytes()), secrets.branchSecret);
      return named(
        await sealer.commit({
          parents: parents.map(({ id }) => refTo(id)),
          files: files.map(refTo),
          body,
        }),
      );
    },
    certificate: async () => named(await sealer.certificate(refTo(idText(randomBytes())))),
    /** These events again, all as one other publisher's with the same seq. */
    async republish(events) {
      const publisher = await keyPair();
      return await Promise.all(events.map(async ({ bytes }) => {
        const content = { ...decodeEvent(bytes), publisher: publisher.raw, seq: 2n ** 64n - 1n };
        const signed = encodeEventContent(content);
        const [topicSig, publisherSig] = [
          await sign(privateKey, signed),
          await sign(publisher.privateKey, signed),
        ];
        return named(encodeEvent({ ...content, topicSig, publisherSig }));
      }));
    },
    async refresh(heads, fields = {}) {
      const refresh = {
        kind: "topic_refresh",
        tenant_id: "acme",
        workspace_id: "ops",
        topic: id,
        heads: heads.map(({ id }) => id),
        ...fields,
      };
      return { ...refresh, signature: base64url(await sign(privateKey, signingBytes(refresh))) };
    },
  };
}
