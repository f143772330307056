import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Place } from "./place.ts";
import type { Session } from "./session.ts";

/** What every view is drawn from. */
export interface Console {
  session: Session;
  place: Place & { workspace: string };
  /** What the workspace's subjects start with. */
  prefix: string;
  /** The credential that answers and revokes, once the person has loaded one. */
  signing: Session | undefined;
  setSigning(signing: Session | undefined): void;
}

export const ConsoleContext = createContext<Console>(undefined!);

export function useConsole(): Console {
  return useContext(ConsoleContext);
}
