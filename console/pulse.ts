import { useRef } from "preact/hooks";
import { checkpoint } from "../client/keys.ts";
import type { Checkpoint } from "../protocol/keys/statements.ts";
import { type Loaded, useLoad } from "./hooks.ts";
import type { Session } from "./session.ts";

export const PULSE_MS = 2000;
export const PULSE_WINDOW_MS = 5 * 60_000;

/** The checkpoints of the last few minutes, oldest first. */
export type Pulse = Loaded<Checkpoint[]>;

/** Takes a checkpoint every so often. That shows throughput, an outage, and the end of a token. */
export function usePulse({ connection }: Session): Pulse {
  const taken = useRef<Checkpoint[]>([]);
  return useLoad(
    async (signal) => {
      const latest = await checkpoint(connection, { signal });
      const now = Date.parse(latest.created_at);
      const recent = taken.current.filter(({ created_at, offset }) => {
        const age = now - Date.parse(created_at);
        return age > 0 && age <= PULSE_WINDOW_MS && offset <= latest.offset;
      });
      return taken.current = [...recent, latest];
    },
    [],
    PULSE_MS,
  );
}
