import type { z } from "zod";
import type { Access } from "../actors/access.ts";
import type { BrokerCapability } from "../protocol/keys/authority.ts";
import type { Call } from "./call.ts";
import type { Mount } from "./oak.ts";

/** The paths of a tenant and of a workspace. */
export const T = "/v1/tenants/:tenant";
export const W = `${T}/workspaces/:workspace`;

/** A row of the route table. */
export interface Route extends Pick<Mount<Call>, "method" | "path"> {
  summary: string;
  /** What lets a caller in: a token with one of these capabilities, or with any if none is named. */
  needs: "nothing" | "signature" | readonly BrokerCapability[];
  query?: z.ZodType;
  body?: z.ZodType | "bytes";
  handle(call: Call): Promise<Response>;
}

type Described = Omit<Route, "needs" | "query" | "body" | "handle">;

/** A route that takes no token. */
export function open(
  route: Described & Pick<Route, "body"> & { needs: "nothing" | "signature" },
  handle: (call: Call) => Response | Promise<Response>,
): Route {
  return { ...route, handle: async (call) => await handle(call) };
}

/** What a route that takes a token is given. */
export interface Input<Query, Body> {
  call: Call;
  access: Access;
  query: Query;
  body: Body;
}

interface Guarded<Query, Body> extends Described {
  needs: readonly BrokerCapability[];
  query?: z.ZodType<Query>;
  body?: Body;
}

/** A route that takes a token. The token is checked before the body is read, and its rights after. */
export function guarded<Query, Body extends z.ZodType | "bytes">(
  route: Guarded<Query, Body>,
  handle: (
    input: Input<Query, Body extends z.ZodType ? z.output<Body> : Uint8Array>,
  ) => Promise<Response>,
): Route {
  return {
    ...route,
    async handle(call) {
      await call.authenticate();
      const query = route.query && call.query(route.query);
      const body = route.body &&
        await (route.body === "bytes" ? call.bytes() : call.json(route.body));
      return await handle({
        call,
        access: await call.access(),
        query: query!,
        body: body as never,
      });
    },
  };
}
