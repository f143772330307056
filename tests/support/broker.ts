import { generateCredential } from "../../protocol/keys/credential.ts";
import { openBroker, type OpenBrokerOptions } from "../../mod.ts";

/** A real broker on a loopback port and a fresh folder, with one tenant. */
export async function startBroker(options: OpenBrokerOptions & { tenant?: string } = {}) {
  const { tenant = "acme" } = options;
  const credential = generateCredential(tenant);
  const dataDir = await Deno.makeTempDir({ prefix: "countersign-test-" });
  const roots = [{ tenant, publicKey: credential.x }, ...options.roots ?? []];
  const open = (changes = {}) =>
    openBroker({ verifiers: 1, data: dataDir, ...options, roots, ...changes });

  let service = await open();
  const url = service.listen({ port: 0 });
  return {
    url,
    tenant,
    credential,
    dataDir,
    get service() {
      return service;
    },
    /** Stops it, and keeps its folder. */
    stop: () => service.close(),
    /** Starts it again on the same folder and port, stopping it first if need be. */
    async restart(changes: OpenBrokerOptions = {}) {
      await service.close();
      service = await open(changes);
      service.listen({ port: Number(new URL(url).port) });
    },
    async [Symbol.asyncDispose]() {
      await service.close();
      await Deno.remove(dataDir, { recursive: true });
    },
  };
}
