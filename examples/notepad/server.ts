// The notepad's backend. It serves the page and enrols browsers; it never sees a note or a key of theirs.
import { parseArgs } from "node:util";
import {
  Connection,
  type Credential,
  delegate,
  parseCredential,
  Refusal,
} from "../../client/mod.ts";

const WORKSPACE = "notepad";

/** Serves the notepad on loopback. `credential` needs `key.delegate` and the topic capabilities. */
export async function serveNotepad(brokerUrl: string, credential: Credential, port: number) {
  const connection = new Connection({ url: brokerUrl, credential });
  const read = (name: string) => Deno.readTextFile(new URL(name, import.meta.url));
  const page = await read("index.html");
  const files = new Map([
    ["/", { type: "text/html", text: page.replace("{{broker}}", new URL(brokerUrl).href) }],
    ["/app.js", { type: "text/javascript", text: await bundle("app.ts") }],
    ["/offline.js", { type: "text/javascript", text: await read("offline.js") }],
  ]);

  async function enrol(request: Request): Promise<Response> {
    // A real application checks its user's session here. This one lets in its own page.
    if (request.headers.get("Sec-Fetch-Site") !== "same-origin") {
      return new Response("Only the notepad's own page may enrol.", { status: 403 });
    }
    try {
      return Response.json(
        await delegate(connection, {
          publicKey: new URL(request.url).searchParams.get("key") ?? "",
          capabilities: ["topic.read", "topic.write", "topic.refresh"],
          workspaces: [WORKSPACE],
          maxBytes: 50_000_000,
          ttlMs: 7 * 24 * 60 * 60_000,
        }),
      );
    } catch (error) {
      return new Response(String(error), { status: error instanceof Refusal ? error.status : 502 });
    }
  }

  return Deno.serve({ hostname: "127.0.0.1", port, onListen() {} }, (request) => {
    const { pathname } = new URL(request.url);
    if (request.method === "POST" && pathname === "/enrol") return enrol(request);
    const file = files.get(pathname);
    if (!file) return new Response("Not found.", { status: 404 });
    return new Response(file.text, { headers: { "Content-Type": `${file.type}; charset=utf-8` } });
  });
}

async function bundle(entry: string): Promise<string> {
  const { success, stdout, stderr } = await new Deno.Command(Deno.execPath(), {
    args: ["bundle", "--quiet", "--platform=browser", "--minify", entry],
    cwd: import.meta.dirname,
  }).output();
  if (!success) throw new Error(`Cannot bundle ${entry}: ${new TextDecoder().decode(stderr)}`);
  return new TextDecoder().decode(stdout);
}

if (import.meta.main) {
  const { url, key, port } = parseArgs({
    options: {
      url: { type: "string", default: "http://127.0.0.1:8000" },
      key: { type: "string", default: "countersign-data/root.jwk" },
      port: { type: "string", default: "8080" },
    },
  }).values;
  const { addr } = await serveNotepad(url, parseCredential(await Deno.readTextFile(key)), +port);
  console.log(`Open http://127.0.0.1:${addr.port}/ and then its link in another browser.`);
}
