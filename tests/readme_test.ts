import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { textLines } from "../client/ndjson.ts";
import { integration } from "./support/permissions.ts";

const ROOT = new URL("../", import.meta.url);
const pathOf = (name) => fileURLToPath(new URL(name, ROOT));

function blocksOf(markdown: string, language: string): string[] {
  const fenced = new RegExp(`^\`\`\`${language}\\r?\\n([^]*?)^\`\`\``, "gm");
  return markdown.matchAll(fenced).map(([, block]) => block).toArray();
}

integration("the README's commands and code work in an empty folder", async () => {
  const readme = await Deno.readTextFile(pathOf("README.md"));
  await using stack = new AsyncDisposableStack();
  const cwd = stack.adopt(await Deno.makeTempDir(), (cwd) => Deno.remove(cwd, { recursive: true }));
  const [[start], tries] = blocksOf(readme, "sh").map((block) => block.trim().split("\n"));
  const shell = (line: string, env = {}) =>
    new Deno.Command("sh", {
      args: ["-c", `exec ${line.replace("main.ts", '"$MAIN"')}`],
      env: { MAIN: pathOf("main.ts"), NO_COLOR: "1", ...env },
      stdout: "piped",
      cwd,
    });
  const outputOf = async (line: string, env = {}) => {
    const { success, stdout, stderr } = await shell(line, env).output();
    assert.ok(success, new TextDecoder().decode(stderr));
    return new TextDecoder().decode(stdout);
  };

  const broker = stack.use(shell(start, { COUNTERSIGN_PORT: "0" }).spawn());
  const [url] = /http:\S+/.exec((await textLines(new Response(broker.stdout)).next()).value || "");
  let printed = "";
  for (const line of tries) printed = await outputOf(line, { COUNTERSIGN_URL: url });
  assert.match(printed, /"text":"hello"/);

  const [code] = blocksOf(readme, "ts");
  const script = code.replace('"./', `"${ROOT}`).replace("http://127.0.0.1:8000", url);
  await Deno.writeTextFile(`${cwd}/app.ts`, script);
  const env = { CONFIG: pathOf("deno.json") };
  assert.match(
    await outputOf('deno run -A --check -c "$CONFIG" app.ts', env),
    /Ship it[^]*Buy milk/,
  );
});

integration("every link between the manual's pages leads somewhere", () => {
  const docs = Deno.readDirSync(pathOf("docs")).map(({ name }) => `docs/${name}`);
  const broken = ["README.md", ...docs].filter((page) => page.endsWith(".md")).flatMap((page) =>
    Deno.readTextFileSync(pathOf(page)).matchAll(/\]\((?!https?:)([^)#]+)/g)
      .filter(([, target]) => !existsSync(new URL(target, new URL(page, ROOT))))
      .map(([, target]) => `${page}: ${target}`).toArray()
  );
  assert.deepEqual(broken, []);
});
