/** What the two databases spell differently. */
export interface Dialect {
  name: "sqlite" | "postgres";
  /** Text that sorts by its bytes. */
  text: string;
  bytes: string;
  /** Follows a table of short rows that are found by their primary key. */
  compact: string;
}

/**
 * The schema, as steps: a store's version is the number of steps that it has had. A released step
 * never changes. store/tables.ts says what the columns mean.
 */
export const MIGRATIONS: readonly ((dialect: Dialect) => string)[] = [
  ({ text, bytes, compact }) => `
    CREATE TABLE settings (name ${text} PRIMARY KEY, value ${text} NOT NULL);

    CREATE TABLE tenants (
      tenant ${text} PRIMARY KEY, "offset" BIGINT NOT NULL, hash ${text},
      created_at BIGINT NOT NULL, keys_offset BIGINT NOT NULL, registry_offset BIGINT NOT NULL,
      registry_digest ${text}, node_key_id ${text}, forks ${text} NOT NULL,
      released BIGINT NOT NULL, released_before BIGINT NOT NULL, swept BIGINT NOT NULL,
      horizon BIGINT NOT NULL
    ) ${compact};

    CREATE TABLE batches (
      tenant ${text}, last BIGINT, first BIGINT NOT NULL, batch_id ${text} NOT NULL,
      node ${text} NOT NULL, created_at BIGINT NOT NULL, previous_hash ${text},
      hash ${text} NOT NULL, size BIGINT NOT NULL,
      PRIMARY KEY (tenant, last)
    ) ${compact};

    CREATE TABLE records (
      tenant ${text}, "offset" BIGINT, kind ${text} NOT NULL, attribution ${text},
      size BIGINT NOT NULL, body ${bytes} NOT NULL,
      PRIMARY KEY (tenant, "offset")
    );

    CREATE TABLE envelopes (
      tenant ${text}, "offset" BIGINT, workspace ${text} NOT NULL, event_id ${text} NOT NULL,
      family ${text} NOT NULL, lane ${text} NOT NULL, subject ${text} NOT NULL, agents ${text},
      accepted_at BIGINT NOT NULL, queued_until BIGINT, size BIGINT NOT NULL, body ${text} NOT NULL,
      PRIMARY KEY (tenant, workspace, "offset")
    );
    CREATE UNIQUE INDEX envelopes_by_id ON envelopes (tenant, workspace, event_id);
    CREATE INDEX envelopes_by_offset ON envelopes (tenant, "offset");
    CREATE INDEX envelopes_by_family ON envelopes (tenant, workspace, family, "offset");
    CREATE INDEX envelopes_by_lane ON envelopes (tenant, workspace, family, lane, "offset");

    CREATE TABLE keys (
      tenant ${text}, key_id ${text}, public_key ${text}, node_offset BIGINT, revoked_offset BIGINT,
      PRIMARY KEY (tenant, key_id)
    ) ${compact};

    CREATE TABLE grants (
      tenant ${text}, grant_id ${text}, key_id ${text} NOT NULL, issuers ${text} NOT NULL,
      "offset" BIGINT NOT NULL, revoked_offset BIGINT, statement ${text} NOT NULL,
      PRIMARY KEY (tenant, grant_id)
    );
    CREATE INDEX grants_by_key ON grants (tenant, key_id, grant_id);

    CREATE TABLE usage (
      tenant ${text}, grant_id ${text}, bytes BIGINT NOT NULL, PRIMARY KEY (tenant, grant_id)
    ) ${compact};

    CREATE TABLE signers (
      tenant ${text}, key_id ${text}, sequence BIGINT NOT NULL, PRIMARY KEY (tenant, key_id)
    ) ${compact};

    CREATE TABLE conductors (
      tenant ${text}, workspace ${text}, conductor_id ${text}, epoch BIGINT NOT NULL,
      PRIMARY KEY (tenant, workspace, conductor_id)
    ) ${compact};

    CREATE TABLE interactions (
      tenant ${text}, workspace ${text}, interaction ${text}, "offset" BIGINT NOT NULL,
      expires_at BIGINT, resolved_offset BIGINT,
      PRIMARY KEY (tenant, workspace, interaction)
    ) ${compact};
    CREATE INDEX open_interactions ON interactions (tenant, workspace, "offset")
      WHERE resolved_offset IS NULL;

    CREATE TABLE blocks (
      tenant ${text}, workspace ${text}, block_id ${text}, "offset" BIGINT NOT NULL,
      size BIGINT NOT NULL, body ${bytes} NOT NULL,
      PRIMARY KEY (tenant, workspace, block_id)
    );

    CREATE TABLE topics (
      tenant ${text}, workspace ${text}, topic ${text}, number BIGINT NOT NULL,
      "offset" BIGINT NOT NULL, length BIGINT NOT NULL, commits BIGINT NOT NULL,
      bytes BIGINT NOT NULL, width BIGINT NOT NULL, last_certificate BIGINT NOT NULL,
      hidden_floor BIGINT NOT NULL, refresh_offset BIGINT, heads ${text} NOT NULL,
      PRIMARY KEY (tenant, workspace, topic)
    );

    CREATE TABLE commits (
      tenant ${text}, topic BIGINT, position BIGINT, commit_id ${text} NOT NULL,
      nonce ${text} NOT NULL, "offset" BIGINT NOT NULL, size BIGINT NOT NULL,
      certificate BIGINT NOT NULL, covers BIGINT NOT NULL, hidden_offset BIGINT,
      parents ${text} NOT NULL,
      PRIMARY KEY (tenant, topic, position)
    ) ${compact};
    CREATE UNIQUE INDEX commits_by_id ON commits (tenant, topic, commit_id);
    CREATE UNIQUE INDEX commits_by_nonce ON commits (tenant, topic, nonce);
    CREATE INDEX certificates ON commits (tenant, topic, position) WHERE certificate = 1;
    CREATE INDEX hidden_commits ON commits (tenant, hidden_offset, "offset")
      WHERE hidden_offset IS NOT NULL;

    CREATE TABLE consumers (
      tenant ${text}, workspace ${text}, name ${text}, number BIGINT NOT NULL,
      "offset" BIGINT NOT NULL, subject ${text} NOT NULL, agents ${text},
      ack_wait_ms BIGINT NOT NULL, max_deliveries BIGINT NOT NULL, scanned BIGINT NOT NULL,
      PRIMARY KEY (tenant, workspace, name)
    ) ${compact};

    CREATE TABLE acknowledged (
      tenant ${text}, owner BIGINT, page BIGINT, bits BIGINT NOT NULL,
      PRIMARY KEY (tenant, owner, page)
    ) ${compact};

    CREATE TABLE leased (
      tenant ${text}, owner BIGINT, page BIGINT, due_at BIGINT, slots ${text} NOT NULL,
      PRIMARY KEY (tenant, owner, page)
    ) ${compact};
    CREATE INDEX leased_by_due ON leased (tenant, owner, due_at, page);

    CREATE TABLE bridges (
      tenant ${text}, name ${text}, holder ${text}, held_until BIGINT NOT NULL,
      fault ${text}, published BIGINT NOT NULL,
      PRIMARY KEY (tenant, name)
    ) ${compact};

    CREATE TABLE followers (
      tenant ${text}, key_id ${text}, "offset" BIGINT NOT NULL, PRIMARY KEY (tenant, key_id)
    ) ${compact};

    CREATE TABLE copies (tenant ${text} PRIMARY KEY, state ${text} NOT NULL) ${compact};

    CREATE TABLE kept (
      tenant ${text}, "offset" BIGINT, accepted_at BIGINT NOT NULL, tombstone ${text},
      PRIMARY KEY (tenant, "offset")
    ) ${compact};

    CREATE TABLE counters (
      tenant ${text}, name ${text}, value BIGINT NOT NULL, PRIMARY KEY (tenant, name)
    ) ${compact};

    CREATE TABLE progress (
      tenant ${text}, name ${text}, value BIGINT NOT NULL, PRIMARY KEY (tenant, name)
    ) ${compact};

    CREATE TABLE block_uses (tenant ${text}, name ${text}, PRIMARY KEY (tenant, name)) ${compact};

    CREATE TABLE loose_blocks (tenant ${text}, name ${text}, PRIMARY KEY (tenant, name)) ${compact};
  `,
  () => `CREATE INDEX blocks_by_offset ON blocks (tenant, "offset");`,
  // Each lease was [slot, deliveries, dueAt], and becomes a group of one.
  ({ name }) => {
    const slot = "CAST(value->>0 AS INT)";
    const queued = `EXISTS (SELECT 1 FROM envelopes WHERE envelopes.tenant = leased.tenant
      AND "offset" = page * 32 + ${slot} AND queued_until IS NOT NULL)`;
    const members = `'bits', 1 << ${slot}, 'deliveries', value->1, 'dueAt', value->2, 'queued'`;
    const groups = name === "sqlite"
      ? `json_group_array(json_object(${members}, json(iif(${queued}, 'true', 'false'))))
         FROM json_each(slots)`
      : `json_agg(json_build_object(${members}, ${queued})) FROM json_array_elements(slots::json)`;
    return `UPDATE leased SET slots = (SELECT ${groups}); ALTER TABLE leased RENAME slots TO "groups";`;
  },
];

/**
 * The steps that a store of this version still needs.
 *
 * @throws {Error} If a newer Countersign wrote the store.
 */
export function pendingMigrations(version: number, dialect: Dialect): string[] {
  if (version > MIGRATIONS.length) {
    throw new Error(
      `The store has schema version ${version}, and this Countersign knows versions up to ` +
        `${MIGRATIONS.length}. It was left untouched; open it with a newer Countersign.`,
    );
  }
  return MIGRATIONS.slice(version).map((step) => step(dialect));
}
