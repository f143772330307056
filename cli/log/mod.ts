import type { Command } from "commander";
import { checkpointCommand } from "./checkpoint.ts";
import { exportCommand } from "./export.ts";
import { promoteCommand } from "./promote.ts";
import { restoreCommand } from "./restore.ts";
import { verifyCommand } from "./verify.ts";

/** The commands that deal with a log as a whole. */
export const LOG_COMMANDS: (() => Command)[] = [
  exportCommand,
  restoreCommand,
  checkpointCommand,
  verifyCommand,
  promoteCommand,
];
