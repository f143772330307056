import { _, type CodeKeywordDefinition, str } from "ajv/dist/2020.js";

/**
 * JSON Schema measures a string in code points, and Ajv walks every string to count them. A string
 * of n UTF-16 units has between n / 2 and n, which nearly always settles it without the walk.
 */
export const LENGTH_KEYWORDS: CodeKeywordDefinition[] = [{
  keyword: "maxLength",
  type: "string",
  error: { message: ({ schemaCode }) => str`must have at most ${schemaCode} characters` },
  code(context) {
    const { data, schemaCode: limit, gen } = context;
    const count = gen.scopeValue("func", { ref: codePoints });
    context.fail(_`${data}.length > ${limit} && ${count}(${data}) > ${limit}`);
  },
}, {
  keyword: "minLength",
  type: "string",
  error: { message: ({ schemaCode }) => str`must have ${schemaCode} or more characters` },
  code(context) {
    const { data, schemaCode: limit, gen } = context;
    const count = gen.scopeValue("func", { ref: codePoints });
    context.fail(_`${data}.length < 2 * ${limit} && ${count}(${data}) < ${limit}`);
  },
}];

function codePoints(text: string): number {
  let count = 0;
  for (const _point of text) count++;
  return count;
}
