/** The OpenAPI 3.1 description, made from the route table. */
import { z } from "zod";
import manifest from "../../package.json" with { type: "json" };
import { BINARY_TYPE, JSON_TYPE } from "../answers.ts";
import { EPOCH_HEADER } from "../call.ts";
import type { Route } from "../route.ts";
import { ROUTES } from "../routes/mod.ts";
import { ID, KEY_ID, NAME, SCHEMAS } from "./components.ts";
import { type Answer, ANSWERS, BODIES, type Content } from "./contents.ts";
import { COUNT, ref, type Schema, TEXT } from "./schema.ts";

const PARAMETER = /:(\w+)\+?/g;

/** A path's parameters that are not plain text. */
const IN_PATH: Record<string, Schema> = {
  tenant: NAME,
  workspace: NAME,
  name: NAME,
  topic: ID,
  commit: ID,
  key_id: KEY_ID,
};

const EPOCH = {
  name: EPOCH_HEADER,
  in: "header",
  description: "The highest epoch seen. A broker that has not reached it answers `not_leader`.",
  schema: COUNT,
};

const REFUSED = {
  description: "A refusal. Branch on `code`; only a 503 can be cured by retrying.",
  content: media({ "application/problem+json": ref("Problem") }),
};

export const OPENAPI = {
  openapi: "3.1.0",
  info: {
    title: "Countersign",
    version: manifest.version,
    description: `${manifest.description}. The schema of an NDJSON body describes one line.`,
    license: { name: manifest.license, identifier: manifest.license },
  },
  // Relative to this document, so that it also holds for a broker mounted under a prefix.
  servers: [{ url: "." }],
  paths: Object.fromEntries(
    Map.groupBy(ROUTES, ({ path }) => path.replace(PARAMETER, "{$1}")).entries().map((
      [path, routes],
    ) => [
      path,
      Object.fromEntries(routes.map((one) => [one.method.toLowerCase(), operation(one)])),
    ]),
  ),
  components: {
    schemas: SCHEMAS,
    responses: { Refused: REFUSED },
    parameters: { Epoch: EPOCH },
    securitySchemes: {
      token: {
        type: "http",
        scheme: "bearer",
        bearerFormat: "JWT",
        description: "Signed by the caller's own key. `countersign token` prints one.",
      },
    },
  },
};

function operation(route: Route): object {
  const { method, path, summary, needs, query, body } = route;
  const name = `${method} ${path}`;
  const guarded = typeof needs !== "string";
  return {
    operationId: summary.toLowerCase().replaceAll("'", "").replace(/\W+/g, "_"),
    summary,
    description: `Needs ${describeNeeds(needs)}.`,
    security: guarded ? [{ token: [] }] : [],
    parameters: [
      ...path.matchAll(PARAMETER).map(([, name]) => (
        { name, in: "path", required: true, schema: IN_PATH[name] ?? TEXT }
      )),
      ...query ? queryParameters(query) : [],
      ...guarded ? [{ $ref: "#/components/parameters/Epoch" }] : [],
    ],
    requestBody: body && {
      content: media(
        body === "bytes" ? BODIES[name] ?? { [BINARY_TYPE]: {} } : { [JSON_TYPE]: schemaOf(body) },
      ),
    },
    responses: {
      ...mapValues(ANSWERS[name] ?? {}, response),
      default: { $ref: "#/components/responses/Refused" },
    },
  };
}

function describeNeeds(needs: Route["needs"]): string {
  if (needs === "nothing") return "no credential";
  if (needs === "signature") return "no token: the body is signed";
  return needs.length === 0 ? "a token" : `a token with \`${needs.join("` or `")}\``;
}

function queryParameters(query: z.ZodType): object[] {
  const { properties = {}, required = [] } = schemaOf(query);
  const isBlank = (schema: unknown) => (schema as Schema).default === "";
  return Object.entries(properties).map(([name, schema]) => (
    // An empty default stands for "from the start", and is no value to send.
    {
      name,
      in: "query",
      required: required.includes(name),
      schema: isBlank(schema) ? TEXT : schema,
    }
  ));
}

/** A shape's output says more than its input, which for a number in a query is just text. */
function schemaOf(shape: z.ZodType): z.core.JSONSchema.JSONSchema {
  const { $schema: _, ...schema } = z.toJSONSchema(shape, { unrepresentable: "any" });
  // But what has a default is always in the output, and need not be in the input.
  return JSON.parse(JSON.stringify(schema), (_, value) => {
    if (!value?.required) return value;
    const needed = (name: string) => !("default" in value.properties[name]);
    return { ...value, required: value.required.filter(needed) };
  });
}

function response({ description, content, headers }: Answer): object {
  return {
    description,
    content: content && media(content),
    headers: headers && mapValues(headers, (description) => ({ description, schema: TEXT })),
  };
}

function media(content: Content): object {
  return mapValues(content, (schema) => ({ schema }));
}

function mapValues<Value>(record: Record<string, Value>, change: (value: Value) => object): object {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value)]));
}
