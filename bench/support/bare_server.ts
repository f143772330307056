/** The fastest that Deno can serve a megabyte. */
import { randomBytes } from "node:crypto";

const body = new Uint8Array(randomBytes(2 ** 20));
Deno.serve({
  hostname: "127.0.0.1",
  port: 0,
  onListen: ({ port }) => console.log(`http://127.0.0.1:${port}`),
}, () => new Response(body));
