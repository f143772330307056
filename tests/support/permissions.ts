const allowed = (["read", "write", "net", "env", "run", "ffi", "sys"] as const)
  .every((name) => Deno.permissions.querySync({ name }).state === "granted");

/** A test of real parts. A bare `deno test` may not touch them, and reports it as ignored. */
export function integration(name: string, fn: (t: Deno.TestContext) => void | Promise<void>) {
  Deno.test({ name, fn, ignore: !allowed, sanitizeOps: false, sanitizeResources: false });
}
