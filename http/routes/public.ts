/** What anyone may read. */
import { builtInRegistry } from "../../protocol/envelope/built_in.ts";
import { Refusal } from "../../protocol/errors.ts";
import { json, text } from "../answers.ts";
import { open, type Route } from "../route.ts";

export const PUBLIC_ROUTES: Route[] = [
  open({
    method: "GET",
    path: "/v1/registry",
    summary: "Get the registry of event types",
    needs: "nothing",
  }, ({ broker }) => json(broker.registries.own.registry.document)),

  open({
    method: "GET",
    path: "/v1/schemas/:path+",
    summary: "Get a JSON Schema",
    needs: "nothing",
  }, ({ broker, params }) => {
    // A registry need not hold the envelope's own schema.
    const path = `schemas/${params.path}`;
    const schema = broker.registries.own.registry.source.schemas[path] ??
      builtInRegistry.source.schemas[path];
    if (schema) return text("application/schema+json", schema);
    throw new Refusal("not_found", "There is no such schema; /v1/registry gives each type's path.");
  }),
];
