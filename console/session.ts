/** Who is looking. A token can read; only a credential, loaded from its file, can sign. */
import { Connection } from "../client/connection.ts";
import { Publisher } from "../client/events/publisher.ts";
import { type Caller, me } from "../client/keys.ts";
import { intersect, parsePattern } from "../protocol/envelope/pattern.ts";
import { allows } from "../protocol/keys/authority.ts";
import { parseCredential } from "../protocol/keys/credential.ts";
import { Signer } from "../protocol/keys/signer.ts";

const STORAGE_KEY = "countersign-link";
const MAX_CREDENTIAL_BYTES = 65_536;

/** A connection that the broker has accepted. */
export class Session {
  readonly connection: Connection;
  readonly tenant: string;
  readonly caller: Caller;
  /** The root to verify against. It came from the link or the credential, not from the broker. */
  readonly root: string | undefined;
  /** Present if this session can sign. */
  readonly publisher: Publisher | undefined;

  private constructor(fields: Omit<Session, "can" | "sees">) {
    this.connection = fields.connection;
    this.tenant = fields.tenant;
    this.caller = fields.caller;
    this.root = fields.root;
    this.publisher = fields.publisher;
  }

  static async open(credential: Signer | string, root?: string): Promise<Session> {
    // Relative, so that the console also works where the broker is mounted under a path.
    const url = new URL(".", location.href).href;
    const connection = new Connection({ url, credential, giveUpMs: 2000 });
    const publisher = typeof credential === "string" ? undefined : new Publisher(connection);
    const [tenant, caller] = [await connection.tenant(), await me(connection)];
    return new Session({ connection, tenant, caller, root, publisher });
  }

  /** The private key becomes one that scripts cannot export, and is kept in memory alone. */
  static async fromFile(file: File): Promise<Session> {
    if (!isSecureContext) throw new Error(INSECURE);
    if (file.size > MAX_CREDENTIAL_BYTES) throw new Error("This is too large to be a credential.");
    const signer = await Signer.from(parseCredential(await file.text()));
    return await Session.open(signer, signer.rootPublicKey);
  }

  /** Asked before each request, since the broker audits one without the right as an offence. */
  can(capability: string): boolean {
    return allows(this.caller.capabilities, capability);
  }

  /** Whether the key may read anything under this pattern. */
  sees(workspace: string, subject: string): boolean {
    const { workspaces, subjects } = this.caller;
    return this.can("event.read") && allows(workspaces, workspace) &&
      (subjects?.some((limit) => intersect(parsePattern(limit), parsePattern(subject))) ?? true);
  }
}

export const INSECURE = "Browsers sign and verify only on HTTPS or localhost. " +
  "Serve the broker with TLS, or reach it through a tunnel.";

/** Moves a link's token out of the address bar and into this tab's storage. Says if there was one. */
export function takeLink(): boolean {
  const params = new URLSearchParams(location.hash.slice(1));
  if (!params.has("token")) return false;
  sessionStorage.setItem(STORAGE_KEY, params.toString());
  params.delete("token");
  params.delete("root");
  history.replaceState(null, "", `#${params}`);
  return true;
}

/** The session of the link that this tab was opened with, if any. */
export async function resume(): Promise<Session | undefined> {
  const params = new URLSearchParams(sessionStorage.getItem(STORAGE_KEY) ?? "");
  const token = params.get("token");
  return token === null ? undefined : await Session.open(token, params.get("root") ?? undefined);
}

export function forgetLink(): void {
  sessionStorage.removeItem(STORAGE_KEY);
}
