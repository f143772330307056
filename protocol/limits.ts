const MIB = 1024 * 1024;

/** The most that a broker accepts. Input past a limit is refused before it is worked on. */
export const LIMITS = {
  envelopeBytes: 8 * MIB,
  jsonDepth: 64,
  jsonValues: 100_000,
  /** A delegation, revocation, root or epoch. */
  statementBytes: 256 * 1024,
  /** One encoded block: 1 MiB of content, and room for its framing. */
  blockBytes: MIB + 4096,
  requestBytes: 32 * MIB,
  requestItems: 10_000,
  knownHeads: 10_000,
  /** Subjects and topics on one live stream. */
  subscriptions: 1000,
  /** Delegations between a signer and its root. */
  chainDepth: 2,
  /** How far ahead of the broker's clock a signer's may run. */
  clockSkewMs: 5 * 60_000,
  tokenLifetimeMs: 24 * 60 * 60_000,
  /** A batch closes here, unless one atomic write is larger. */
  batchBytes: 4 * MIB,
} as const;
