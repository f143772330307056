import type { Problem } from "../errors.ts";

/** The answer to `GET /v1/tenants/{tenant}/status`: where one broker's copy of a log stands. */
export interface LogStatus {
  tenant_id: string;
  role: "leader" | "follower";
  epoch: number;
  /** The last offset stored, and the hash of the batch that ends there. */
  offset: number;
  events_hash: string | null;
  /** The last offset that readers are shown. */
  visible: number;
  /** Retention has removed records up to here; 0 if none. */
  horizon: number;
  node_key_id: string;
  /** The URL that this broker follows. */
  leader: string | null;
  /** How many records it lacked of that broker's log when it last heard from it. */
  lag: number | null;
  min_followers: number;
  /** How far each key that has followed this broker has stored the log. */
  followers: { key_id: string; offset: number }[];
  /** Why it is not following just now. A fault with an `offset` lasts until a restart. */
  fault: Problem | null;
  /** `held_by` names what keeps the horizon from moving, other than age. */
  retention: { ms: number; held_by: string | null } | null;
}

/** With batches, names the last offset of the log that they come from. */
export const HEAD_HEADER = "Countersign-Head";

/** With batches, names the last offset that a follower may show, if storing it is not enough. */
export const VISIBLE_HEADER = "Countersign-Visible";
