/** What each permission is for. `run` is left out: Deno asks for it when `--exec` is used. */
const REASONS = {
  env: "COUNTERSIGN_* settings",
  read: "keys and the data folder",
  write: "keys and the data folder",
  net: "serving or reaching a broker",
  ffi: "libsodium, which checks signatures",
} as const;

type Name = keyof typeof REASONS;

/** Commands that never open a store. */
const CLIENT_COMMANDS: Record<string, Name[]> = {
  answer: ["env", "read", "net"],
  ask: ["env", "read", "net"],
  checkpoint: ["env", "read", "net"],
  console: ["env", "read", "net"],
  consume: ["env", "read", "net"],
  delegate: ["env", "read", "write", "net"],
  help: ["env"],
  keygen: ["env", "write"],
  keys: ["env", "read", "net"],
  publish: ["env", "read", "net"],
  revoke: ["env", "read", "net"],
  status: ["env", "read", "net"],
  tail: ["env", "read", "net"],
  tenant: ["env", "read", "write", "net"],
  token: ["env", "read"],
  topic: ["env", "read", "write", "net"],
};

/**
 * Asks once for each permission that a command needs, where Deno would ask for every path and
 * variable. Returns those that were not given: narrower grants, such as one folder, may still do.
 */
export function requestPermissions(args: string[]): string[] {
  const command = args.some((arg) => /^(--help|-h|--version|-V)$/.test(arg)) ? "help" : args[0];
  const needed = Object.hasOwn(CLIENT_COMMANDS, command)
    ? CLIENT_COMMANDS[command]
    : Object.keys(REASONS) as Name[];
  const wanted = needed.filter((name) => Deno.permissions.querySync({ name }).state !== "granted");
  if (wanted.length > 0 && Deno.stdin.isTerminal() && Deno.stderr.isTerminal()) {
    console.error("Countersign needs these permissions. `deno run -A` skips the questions.");
    for (const name of wanted) console.error(`  ${name.padEnd(6)}${REASONS[name]}`);
  }
  return wanted.filter((name) => Deno.permissions.requestSync({ name }).state !== "granted");
}
