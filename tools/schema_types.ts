/** The part of JSON Schema that bears on a TypeScript type. */
export interface Schema {
  description?: string;
  $ref?: string;
  $defs?: Record<string, Schema>;
  const?: unknown;
  enum?: unknown[];
  oneOf?: Schema[];
  type?: string;
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

/** `tool.call` as `ToolCall`. */
export function pascalCase(name: string): string {
  return name.replace(/(?:^|[._-])(\w)/g, (_, letter) => letter.toUpperCase());
}

/** A schema's description as a doc comment. */
export function docComment({ description }: Schema): string {
  return description ? `/** ${description} */\n` : "";
}

/**
 * The TypeScript type of the values that a schema admits.
 *
 * @param shared The definitions that `$ref` may name. Objects among them are referred to by name.
 */
export function typeOf(schema: Schema, shared: Record<string, Schema>): string {
  const inner = (child: Schema) => typeOf(child, shared);
  if (schema.$ref) {
    const name = schema.$ref.split("/").at(-1)!;
    return shared[name].properties ? pascalCase(name) : inner(shared[name]);
  }
  if ("const" in schema) return JSON.stringify(schema.const);
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  if (schema.oneOf) return schema.oneOf.map(inner).join(" | ");
  if (schema.items) return `Array<${inner(schema.items)}>`;
  if (schema.properties) {
    const members = Object.entries(schema.properties).map(([name, member]) =>
      `${docComment(member)}${name}${schema.required?.includes(name) ? "" : "?"}: ${inner(member)};`
    );
    return `{\n${members.join("\n")}\n}`;
  }
  if (schema.type === "object") return "Record<string, unknown>";
  if (schema.type === "integer" || schema.type === "number") return "number";
  if (schema.type === "string" || schema.type === "boolean") return schema.type;
  throw new Error(`No TypeScript type is known for the schema ${JSON.stringify(schema)}`);
}
