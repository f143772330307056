/**
 * All that is particular to Oak 14's npm build. That build is made for Node: its own server is slow
 * under Deno, and its responses are not Deno's. So `Deno.serve` hands each request to `handle`, and
 * routes answer with a native `Response` that goes around Oak's.
 */

/** One route, as Oak needs it. */
export interface Mount<State> {
  method: "GET" | "HEAD" | "POST" | "PUT" | "DELETE";
  /** With `:name` for a parameter, or `:name+` for the rest of the path. */
  path: string;
  handle(state: State, params: Record<string, string>): Promise<Response>;
}

/** Routes a request. If no route takes it, the result is the methods that its path does have. */
export type Dispatch<State> = (request: Request, state: State) => Promise<Response | string[]>;

export async function createDispatch<State>(
  mounts: readonly Mount<State>[],
): Promise<Dispatch<State>> {
  const { Application, Router } = await importQuietly();
  // In a WeakMap, each request would outlive the quick collections and wait for a full one.
  const calls = new Map<
    Request,
    { state: State; answer?: Promise<Response>; allowed?: string[] }
  >();
  const callOf = (source: unknown) => calls.get(source as Request)!;

  const router = new Router();
  for (const { method, path, handle } of mounts) {
    router.add([method], path, (context) => {
      const call = callOf(context.request.source);
      call.answer = handle(call.state, context.params as Record<string, string>);
    });
  }
  const app = new Application({ contextState: "empty", logErrors: false })
    .use(async (context, next) => {
      context.respond = false;
      await next();
      const { matched = [] } = context as { matched?: { methods: string[] }[] };
      callOf(context.request.source).allowed = matched.flatMap((layer) => layer.methods);
    })
    .use(router.routes());

  return async (request, state) => {
    // An app may pass one request twice at once. Oak needs only its method and URL.
    const source = calls.has(request)
      ? new Request(request.url, { method: request.method })
      : request;
    const call = calls.getOrInsert(source, { state });
    try {
      await app.handle(source as never);
    } finally {
      calls.delete(source);
    }
    return await call.answer ?? call.allowed ?? [];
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
