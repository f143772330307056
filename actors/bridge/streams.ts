/** Making a workspace's streams. One that exists is never changed. */
import {
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamManager,
  type StreamConfig,
  type StreamInfo,
} from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import type { Catalog, StreamSpec } from "../../protocol/envelope/catalog.ts";
import { covers } from "../../protocol/envelope/pattern.ts";
import { AUDIT_WORKSPACE } from "../conductor/auditor.ts";
import type { BridgeOptions } from "./options.ts";

/** A stream that cannot be used until an operator has acted. */
export class StreamError extends Error {
  override name = "StreamError";
}

/** A stream of the wanted name is another tenant's. */
export class CollisionError extends StreamError {
  override name = "CollisionError";
}

const DESCRIPTION = "Countersign tenant ";

/** Every tenant has the audit workspace, so the names of its streams always hold the tenant. */
export function specsOf(
  registry: Catalog,
  tenant: string,
  workspace: string,
  { replicas = 1, qualifyStreams }: BridgeOptions,
): StreamSpec[] {
  const specs = registry.streamsFor(tenant, workspace, replicas);
  if (!qualifyStreams && workspace !== AUDIT_WORKSPACE) return specs;
  return specs.map((spec) => ({
    ...spec,
    name: `${spec.name.slice(0, -workspace.length)}${tenant}_${workspace}`,
  }));
}

/**
 * Finds a stream, or makes it. `differences` are those from its spec that do no harm to delivery.
 *
 * @throws {StreamError} If NATS will not make it, or it exists and cannot serve.
 */
export async function ensureStream(
  { streams }: JetStreamManager,
  tenant: string,
  spec: StreamSpec,
): Promise<{ info: StreamInfo; created: boolean; differences: string[] }> {
  const wanted = {
    retention: spec.retention,
    storage: "file",
    max_age: nanos(spec.maxAgeMs),
    discard: spec.discard,
    num_replicas: spec.replicas,
    // For 0, the server chooses.
    ...spec.duplicateWindowMs > 0 && { duplicate_window: nanos(spec.duplicateWindowMs) },
  } satisfies Partial<StreamConfig>;
  const { name, subjects } = spec;

  const found = await streams.info(name).catch((error) => {
    if (error.code !== JetStreamApiCodes.StreamNotFound) throw error;
  });
  if (!found) {
    const description = DESCRIPTION + tenant;
    const info = await streams.add({ name, subjects, description, ...wanted }).catch((cause) => {
      if (!(cause instanceof JetStreamApiError) || cause.status === 503) throw cause;
      throw new StreamError(`NATS will not create the stream ${name}: ${cause.message}`, { cause });
    });
    return { info, created: true, differences: [] };
  }
  requireUsable(found.config, tenant, spec);
  const differences = (Object.keys(wanted) as (keyof typeof wanted)[])
    .filter((field) => found.config[field] !== wanted[field])
    .map((field) => `${field} is ${found.config[field]}, not ${wanted[field]}`);
  return { info: found, created: false, differences };
}

function requireUsable(config: StreamConfig, tenant: string, spec: StreamSpec): void {
  const { name, description, subjects = [], retention } = config;
  const owner = description?.startsWith(DESCRIPTION)
    ? description.slice(DESCRIPTION.length)
    : /^ol\.v1\.tenant\.([a-z0-9-]+)\./.exec(subjects[0])?.[1];
  if (owner && owner !== tenant) {
    throw new CollisionError(
      `the stream ${name} belongs to the tenant ${owner}; rename the workspace, or see ` +
        "--nats-qualify-streams in docs/nats.md",
    );
  }
  const lacking = spec.subjects.filter((wanted) =>
    !subjects.some((bound) => covers(bound.split("."), wanted.split(".")))
  );
  const fault = lacking.length > 0
    ? `lacks the subjects ${lacking.join(" and ")}`
    : retention !== spec.retention && `has the retention ${retention}, not ${spec.retention}`;
  if (fault) throw new StreamError(`the stream ${name} ${fault}; edit or delete it`);
}
