/**
 * Builds dist/ for the npm package. It is JavaScript because neither Node nor Deno strips types
 * under node_modules. Node runs this file, from the root of the repository.
 */
import { globSync, readFileSync, rmSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { build, type Plugin } from "esbuild";
import manifest from "../package.json" with { type: "json" };

const ENTRIES = ["main.ts", "client/mod.ts", "client/yjs.ts", "protocol/mod.ts"];

/** How a worker's module is named. esbuild does not follow it. */
const WORKER = /(?<=new URL\(")[^"]+\.ts(?=", import\.meta\.url\))/g;

/** dist/ is flat, so that every chunk finds a worker by the same relative URL. */
function outputName(path: string): string {
  return relative(".", path).replace(/\.ts$/, "").replace(/[\\/]/g, "-");
}

const workers = globSync("{actors,cli,http,store}/**/*.ts").flatMap((path) =>
  readFileSync(path, "utf8").match(WORKER)?.map((name) => join(dirname(path), name)) ?? []
);

const renameWorkers: Plugin = {
  name: "rename-workers",
  setup({ onLoad }) {
    onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      loader: "ts",
      contents: readFileSync(path, "utf8")
        .replace(WORKER, (name) => `./${outputName(join(dirname(path), name))}.js`),
    }));
  },
};

rmSync("dist", { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: [...ENTRIES, ...workers].map((path) => ({ in: path, out: outputName(path) })),
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "neutral",
  packages: "external",
  plugins: [renameWorkers],
  metafile: true,
});

// Much is loaded only when a flag asks for it, so a missing package could go unnoticed for long.
const declared = [
  "node:",
  ...Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }),
];
for (const { path, external } of Object.values(metafile.outputs).flatMap((file) => file.imports)) {
  const [name] = path.match(/^node:|^(@[^/]+\/)?[^/]+/)!;
  if (external && !declared.includes(name)) throw new Error(`Add ${name} to package.json.`);
}
