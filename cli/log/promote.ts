import type { Command } from "commander";
import type { Credential } from "../../protocol/keys/credential.ts";
import type { Epoch } from "../../protocol/keys/statements.ts";
import type { LogStatus } from "../../protocol/log/status.ts";
import { Refusal } from "../../protocol/errors.ts";
import { clientCommand, examples, UsageError } from "../options.ts";
import { report } from "../output.ts";
import {
  type LogOptions,
  operatorOption,
  storeOption,
  tenantOption,
  type TrustOptions,
  usesStore,
} from "./options.ts";

interface PromoteOptions extends LogOptions, TrustOptions {
  all?: boolean;
  again?: boolean;
}

/** The node to promote, running or not. */
interface Candidate extends AsyncDisposable {
  tenants(): Promise<string[]>;
  status(tenant: string): Promise<LogStatus>;
  submit(epoch: Epoch): Promise<unknown>;
}

/** The first attempt makes a log that is still growing stand still, so the second succeeds. */
const ATTEMPTS = 3;

/** `countersign promote` */
export function promoteCommand(): Command {
  return clientCommand("promote")
    .description("make a follower the leader; --key must be a tenant root's or the operator's")
    .addOption(tenantOption("the tenant (default: the credential's); repeatable"))
    .option("--all", "with the operator's key: every tenant")
    .option("--again", "start a new epoch even if it leads already, as after a restore")
    .addOption(storeOption())
    .addOption(operatorOption())
    .addHelpText(
      "after",
      examples(
        "countersign promote --url http://standby:8000 --key root.jwk",
        "# A follower that is stopped. Then serve it without --follow.",
        "countersign promote --data /var/lib/countersign --key root.jwk",
      ),
    )
    .action(runPromote);
}

async function runPromote(options: PromoteOptions, command: Command): Promise<void> {
  const credential = await (await import("../connect.ts")).findCredential(options);
  const signer = await (await import("../../protocol/keys/signer.ts")).Signer.from(credential);
  await using candidate = usesStore(options, command)
    ? await stopped(options)
    : await running(options, credential);

  const tenants = options.all ? await candidate.tenants() : options.tenant ?? [signer.tenantId];
  for (const tenant_id of tenants) {
    const first = await candidate.status(tenant_id);
    let status = first;
    const wanted = options.again || first.role !== "leader";
    for (let attempt = 1; wanted && status.epoch === first.epoch; attempt++) {
      const { epoch, offset, events_hash, node_key_id } = status;
      const next = { tenant_id, epoch: epoch + 1, node_key_id, offset, events_hash: events_hash! };
      await candidate.submit(await signer.sign({ kind: "epoch", ...next })).catch((error) => {
        const stale = error instanceof Refusal && error.code === "stale_epoch";
        if (!stale || attempt === ATTEMPTS) throw error;
      });
      status = await candidate.status(tenant_id);
    }
    if (status.role !== "leader") throw new Error(`Another broker took ${tenant_id} over first.`);
    const { epoch, offset, node_key_id, min_followers } = status;
    report(options, { tenant_id, epoch, offset, node_key_id, promoted: wanted }, [
      wanted
        ? `This broker now leads ${tenant_id}, in epoch ${epoch}. Start it without --follow from now on.`
        : `This broker leads ${tenant_id} already, in epoch ${epoch}; nothing was changed.`,
      ...min_followers > 0 ? [`Writes wait until ${min_followers} followers have joined it.`] : [],
    ]);
  }
}

async function running(options: PromoteOptions, credential: Credential): Promise<Candidate> {
  const { Connection } = await import("../../client/connection.ts");
  const { connectionOptions } = await import("../connect.ts");
  if ((options.url?.length ?? 1) > 1) throw new UsageError("Name one broker with --url.");
  const connection = new Connection(await connectionOptions(options, credential));
  const path = (tenant: string) => `/v1/tenants/${tenant}`;
  return {
    tenants: async () =>
      (await connection.json<{ tenants: string[] }>("GET", "/v1/tenants", { tenant: "*" })).tenants,
    status: (tenant) => connection.json("GET", `${path(tenant)}/status`, { tenant }),
    submit: (json) =>
      connection.json("POST", `${path(json.tenant_id)}/epochs`, { json, anonymous: true }),
    [Symbol.asyncDispose]: () => Promise.resolve(connection.close()),
  };
}

async function stopped(options: PromoteOptions): Promise<Candidate> {
  const { Broker } = await import("../../actors/broker.ts");
  const { submitEpoch } = await import("../../actors/follower/promotion.ts");
  const { describeLog } = await import("../../actors/requests/status.ts");
  const { listTenants } = await import("../../store/head.ts");
  const { openExisting } = await import("./sources.ts");
  const log = { ...console, info() {} };
  const broker = await Broker.open(await openExisting(options), {
    operator: options.operator,
    log,
  });
  return {
    tenants: () => listTenants(broker.database),
    async status(tenant) {
      const status = await describeLog(broker, tenant);
      if (status.offset === 0) throw new Error(`The store has no tenant ${tenant}.`);
      return status;
    },
    submit: (epoch) =>
      submitEpoch(broker, epoch.tenant_id, new TextEncoder().encode(JSON.stringify(epoch))),
    [Symbol.asyncDispose]: () => broker.close(),
  };
}
