import { requestPermissions } from "./cli/permissions.ts";

if (import.meta.main) {
  const withheld = requestPermissions(Deno.args);
  let code = 1;
  try {
    // Only now, because some dependencies read the environment as they load.
    const { run } = await import("./cli/program.ts");
    code = await run(Deno.args);
  } catch (error) {
    if (!(error instanceof Deno.errors.NotCapable)) throw error;
  }
  if (code !== 0 && withheld.length > 0) {
    const flags = withheld.map((name) => `--allow-${name}`).join(" ");
    console.error(`Countersign lacks permissions. Use \`deno run -A main.ts\`, or add ${flags}.`);
  }
  // A command that succeeds may leave a server running.
  if (code !== 0) Deno.exit(code);
}
