/**
 * All that is particular to Oak 14's npm build. That build is made for Node: its own server is slow
 * under Deno, and its responses are not Deno's. So `Deno.serve` hands each request to `handle`, and
 * routes answer with a native `Response` that goes around Oak's.
 */

import { LRUCache } from "lru-cache";

/** One route, as Oak needs it. */
export interface Mount<State> {
  method: "GET" | "HEAD" | "POST" | "PUT" | "DELETE";
  /** With `:name` for a parameter, or `:name+` for the rest of the path. */
  path: string;
  handle(state: State, params: Record<string, string>): Promise<Response>;
}

/** Routes a request. If no route takes it, the result is the methods that its path does have. */
export type Dispatch<State> = (request: Request, state: State) => Promise<Response | string[]>;

/** Where a method and path lead; or if nowhere, the methods that the path does have. */
type Way<State> = { mount: Mount<State>; params: Record<string, string> } | string[];

export async function createDispatch<State>(
  mounts: readonly Mount<State>[],
): Promise<Dispatch<State>> {
  const findWay = await createRouter(mounts);
  // Oak takes as long as checking a signature, and most requests go where one has gone before.
  const ways = new LRUCache<string, Way<State>>({
    maxSize: 1024 * 1024,
    sizeCalculation: (_, name) => 2 * name.length + 256,
  });
  return async (request, state) => {
    const { method } = request;
    const [url] = request.url.split("?", 1);
    const name = `${method} ${url}`;
    let way = ways.get(name);
    if (!way) ways.set(name, way = await findWay(method, url));
    return Array.isArray(way) ? way : await way.mount.handle(state, way.params);
  };
}

async function createRouter<State>(
  mounts: readonly Mount<State>[],
): Promise<(method: string, url: string) => Promise<Way<State>>> {
  const { Application, Router } = await importQuietly();
  // In a WeakMap, each request would outlive the quick collections and wait for a full one.
  const found = new Map<unknown, Way<State>>();
  const router = new Router();
  for (const mount of mounts) {
    router.add([mount.method], mount.path, ({ request, params }) => {
      found.set(request.source, { mount, params: params as Record<string, string> });
    });
  }
  const app = new Application({ contextState: "empty", logErrors: false })
    .use(async (context, next) => {
      context.respond = false;
      await next();
      const { matched = [] } = context as { matched?: { methods: string[] }[] };
      found.getOrInsert(context.request.source, matched.flatMap((layer) => layer.methods));
    })
    .use(router.routes());

  return async (method, url) => {
    const request = { method, url, headers: new Headers() };
    try {
      await app.handle(request as never);
      return found.get(request) ?? [];
    } finally {
      found.delete(request);
    }
  };
}

/** On import Oak warns that `send()` does not work, which nothing here uses. */
async function importQuietly(): Promise<typeof import("@oak/oak")> {
  const { warn } = console;
  console.warn = (...args) => String(args[0]).startsWith("oak send()") || warn(...args);
  try {
    return await import("@oak/oak");
  } finally {
    console.warn = warn;
  }
}
