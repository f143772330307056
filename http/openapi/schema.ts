/** Short ways to write JSON Schema. */
export type Schema = Record<string, unknown>;

export const TEXT: Schema = { type: "string" };
export const COUNT: Schema = { type: "integer", minimum: 0 };
export const FLAG: Schema = { type: "boolean" };
export const BASE64URL: Schema = { type: "string", pattern: "^[\\w-]*$" };

/** A member whose name ends in `?` may be absent. A later version may add members. */
export function object(members: Record<string, Schema>): Schema {
  return {
    type: "object",
    properties: Object.fromEntries(
      Object.entries(members).map(([name, schema]) => [name.replace(/\?$/, ""), schema]),
    ),
    required: Object.keys(members).filter((name) => !name.endsWith("?")),
  };
}

export const list = (items: Schema): Schema => ({ type: "array", items });
export const map = (values: Schema): Schema => ({ type: "object", additionalProperties: values });
export const either = (...schemas: Schema[]): Schema => ({ anyOf: schemas });
export const nullable = (schema: Schema): Schema => either(schema, { type: "null" });
export const word = (...words: readonly string[]): Schema => ({ type: "string", enum: words });
export const ref = (name: string): Schema => ({ $ref: `#/components/schemas/${name}` });
