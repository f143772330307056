import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { EnvelopeItem } from "../client/subscriptions.ts";
import type { Loaded } from "./hooks.ts";
import type { Place } from "./place.ts";
import type { Session } from "./session.ts";

/** What every view is drawn from. */
export interface Console {
  session: Session;
  place: Place & { workspace: string };
  /** What the workspace's subjects start with. */
  prefix: string;
  /** The requests that the broker would take an answer to. */
  pending: Loaded<EnvelopeItem[]>;
  /** The credential that answers and revokes, once the person has loaded one. */
  signing: Session | undefined;
  setSigning(signing: Session | undefined): void;
}

export const ConsoleContext = createContext<Console>(undefined!);

export function useConsole(): Console {
  return useContext(ConsoleContext);
}
