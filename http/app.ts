import type { Broker } from "../actors/broker.ts";
import { refused } from "../actors/conductor/audit_notes.ts";
import { isIdentifier } from "../protocol/envelope/identifier.ts";
import { Refusal, type RefusalCode } from "../protocol/errors.ts";
import { problem } from "./answers.ts";
import { BodyBudget } from "./body.ts";
import { Call, EPOCH_HEADER } from "./call.ts";
import { Cors } from "./cors.ts";
import { createDispatch, type Dispatch } from "./oak.ts";
import { ROUTES } from "./routes/mod.ts";

/** Answers HTTP requests. It fits `Deno.serve`. */
export type Handler = (request: Request) => Promise<Response>;

/** How a broker appears over HTTP. */
export interface HttpOptions {
  /** The origins whose pages may call it. */
  cors?: readonly string[];
}

/** What may be known of a request once it is answered. None of it is the caller's own text. */
export interface Answered {
  /** The method and pattern, such as `GET /v1/tenants/:tenant/keys`, or `none`. */
  route: string;
  status: number;
  /** The request's own, or one for each line of NDJSON that was refused. */
  refusals: readonly RefusalCode[];
  /** Until the answer began: a stream goes on after that. */
  seconds: number;
}

type RoutedCall = Call & { route?: string; refusals?: RefusalCode[] };

/** @param observe Is told of every request. Without it, none is timed. */
export async function createHandler(
  broker: Broker,
  options: HttpOptions = {},
  observe?: (answered: Answered) => void,
): Promise<Handler> {
  const cors = new Cors(options.cors ?? []);
  const budget = new BodyBudget();
  const dispatch = await createDispatch<RoutedCall>(ROUTES.map(({ method, path, handle }) => {
    const route = `${method} ${path}`;
    return {
      method,
      path,
      handle: (call, params) => handle(Object.assign(call, { params, route })),
    };
  }));

  return async (request) => {
    const began = observe ? performance.now() : 0;
    using call: RoutedCall = new Call(broker, budget, request);
    const response = cors.preflight(request) ??
      await route(dispatch, call).catch((error) => refuse(call, asRefusal(call, error)));
    if (call.epoch) response.headers.set(EPOCH_HEADER, String(call.epoch));
    cors.decorate(request, response);
    observe?.({
      route: call.route ?? "none",
      status: response.status,
      refusals: call.refusals ?? [],
      seconds: (performance.now() - began) / 1000,
    });
    return response;
  };
}

async function route(dispatch: Dispatch<Call>, call: Call): Promise<Response> {
  const answer = await dispatch(call.request, call);
  if (answer instanceof Response) return answer;
  if (answer.length === 0) {
    throw new Refusal("not_found", "There is no such route; see /openapi.json.");
  }
  const allowed = [...new Set(answer)].join(", ");
  const response = refuse(call, new Refusal("method_not_allowed", `This path takes ${allowed}.`));
  response.headers.set("Allow", allowed);
  return response;
}

function refuse(call: RoutedCall, refusal: Refusal): Response {
  call.refusals = [refusal.code];
  return problem(refusal);
}

/** Also puts a caller's lack of authority in the audit trail, and a fault of the broker in the log. */
function asRefusal({ broker, params, caller, route }: RoutedCall, error: unknown): Refusal {
  if (!(error instanceof Refusal)) {
    broker.log.error("A request failed", { route, error });
    return new Refusal("unavailable", "The broker failed at this request; try again.");
  }
  const { tenant, workspace } = params;
  const lacksAuthority = (error.status === 401 || error.status === 403) &&
    error.code !== "unauthenticated";
  if (lacksAuthority && isIdentifier(tenant)) {
    const suspect = {
      workspace: isIdentifier(workspace) ? workspace : undefined,
      keyId: caller?.keyId,
    };
    broker.auditor.note(tenant, [refused(error.toJSON(), suspect, caller !== undefined)]);
  }
  // A follower may not have heard of the key yet, so it says who would know.
  const leader = error.code === "unresolvable_delegation" && !broker.leads(tenant) &&
    broker.follower?.url;
  return leader ? new Refusal(error.code, error.message, { ...error.facts, leader }) : error;
}
