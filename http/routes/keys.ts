import {
  describeCaller,
  describeKey,
  listKeys,
  submitStatement,
} from "../../actors/requests/keys.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { json, recorded } from "../answers.ts";
import { guarded, open, type Route, T } from "../route.ts";

export const KEY_ROUTES: Route[] = [
  ...(["delegation", "revocation", "root"] as const).map((kind) =>
    open({
      method: "POST",
      path: `${T}/${kind}s`,
      summary: `Record a signed ${kind}`,
      needs: "signature",
      body: "bytes",
    }, async (call) => {
      const body = await call.bytes(LIMITS.statementBytes);
      return recorded(await submitStatement(call.broker, call.tenant, kind, body, call.fence));
    })
  ),

  guarded({
    method: "GET",
    path: `${T}/keys`,
    summary: "List roots, delegations and revocations",
    needs: ["key.read"],
  }, async ({ access }) => json(await listKeys(access))),

  guarded({
    method: "GET",
    path: `${T}/keys/:key_id`,
    summary: "Trace one key to its roots",
    needs: ["key.read", "event.read"],
  }, async ({ call, access }) => json(await describeKey(access, call.params.key_id))),

  guarded({
    method: "GET",
    path: `${T}/me`,
    summary: "Describe the caller",
    needs: [],
  }, async ({ access }) => json(await describeCaller(access))),
];
