// Imported as text, as generated/source.ts does: Deno cannot load one file as both text and JSON.
import common from "../../schemas/common.json" with { type: "text" };
import envelope from "../../schemas/envelope.json" with { type: "text" };

/** The envelope's schema. It belongs to the protocol: a registry cannot replace it. */
export const ENVELOPE_SCHEMA: { properties: { trust_domain: { enum: string[] } } } = JSON.parse(
  envelope,
);

/** The definitions that {@link ENVELOPE_SCHEMA} refers to. */
export const COMMON_SCHEMA: Record<string, unknown> = JSON.parse(common);
