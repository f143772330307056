/**
 * Countersign as a library: a broker to embed, the client, and the protocol's functions.
 *
 * @module
 */
import type { ListenOptions, Service, ServiceOptions } from "./http/service.ts";
import type { StoreOptions } from "./store/open.ts";

export * from "./client/mod.ts";
export * from "./protocol/mod.ts";
export type { GivenRoot } from "./actors/conductor/trust.ts";
export type { Logger } from "./actors/logger.ts";
export type { ListenOptions, Service };

/** Options for {@linkcode openBroker}. */
export interface OpenBrokerOptions extends ServiceOptions, StoreOptions {}

/**
 * Starts a broker in this process. Pass requests to its `fetch`, or have it `listen`.
 *
 * ```ts ignore
 * await using broker = await openBroker({ data: "./data", roots: [{ tenant: "acme", publicKey }] });
 * await Deno.serve(broker.fetch).finished;
 * ```
 */
export async function openBroker(options: OpenBrokerOptions = {}): Promise<Service> {
  // Loaded late, so that the rest of this module needs no permissions.
  const { Service } = await import("./http/service.ts");
  const { openStore } = await import("./store/open.ts");
  return await Service.open(await openStore(options), options);
}
