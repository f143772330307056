/** How to reach NATS, and what to make there. */
export interface BridgeOptions {
  /** Each as `host:port`. List every node of a cluster. */
  servers: readonly string[];
  user?: string;
  pass?: string;
  token?: string;
  /** The text of a `.creds` file. */
  creds?: string;
  /** A user's NKey seed. */
  nkey?: string;
  /** If given, even empty, TLS is required. Certificates and keys are PEM text. */
  tls?: { ca?: string; cert?: string; key?: string; handshakeFirst?: boolean };
  /** How many copies of each new stream NATS keeps: 1 by default. */
  replicas?: number;
  /** Name streams `NAME_tenant_workspace`, so that tenants can have workspaces of the same name. */
  qualifyStreams?: boolean;
}
