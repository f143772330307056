/** From the SQL that both stores share to what is sent to Postgres. */
import { LRUCache } from "lru-cache";
import type postgres from "postgres";
import type { Statement, Value } from "../database.ts";

const TEXT = 25;

/** How values travel. */
export const TYPES = {
  // BIGINT, and the NUMERIC that a sum of them is.
  integer: { to: 20, from: [20, 1700], serialize: String, parse: Number },
  // UTF-8 is sent as it is.
  text: {
    to: TEXT,
    from: [TEXT],
    serialize: (value: Value) => value instanceof Uint8Array ? value : String(value),
    parse: String,
  },
};

/** The way in which `Rows` fetches rows by their ids, none of which is named twice. */
const LOOKUP = /^(SELECT .* FROM (\w+) WHERE (?:\w+ <?= \$?\d+ AND )+)("\w+") IN \(([$\d, ]+)\)$/;

/**
 * Whenever statistics make a scope look small, Postgres answers `id IN (…)` by reading all of it. So
 * each id gets a probe of its own, in an order that only the right index can give without sorting.
 * The NULL lends the ids their type.
 */
function probeEach(_: string, select: string, table: string, id: string, ids: string): string {
  return `SELECT found.* FROM unnest(ARRAY[(NULL::${table}).${id}, ${ids}]) AS wanted_id,
    LATERAL (${select}${id} BETWEEN wanted_id AND wanted_id ORDER BY ${id}) AS found`;
}

interface Translation {
  text: string;
  /** The places of the parameters that are cast to text. */
  texts: number[];
}

const translations = new LRUCache<string, Translation>({
  max: 500,
  memoMethod(sql) {
    const texts: number[] = [];
    let count = 0;
    const numbered = sql.replace(/'[^']*'|\?( AS TEXT\))?/g, (found, cast = "") => {
      if (found.startsWith("'")) return found;
      if (cast) texts.push(count);
      return `$${++count}${cast}`;
    });
    return { text: numbered.replace(LOOKUP, probeEach), texts };
  },
});

/** A statement as the library takes it. It is sent when it is awaited. */
export function query<Row>(
  on: postgres.ISql,
  { sql, params }: Statement,
): postgres.PendingQuery<Row[] & []> {
  const { text, texts } = translations.memo(sql);
  const values: (Value | postgres.Parameter)[] = texts.length > 0 ? [...params] : params;
  // Left alone, bytes would be taken for BYTEA, whose text is hexadecimal.
  for (const index of texts) values[index] = on.typed(params[index], TEXT);
  return on.unsafe(text, values as Value[], { prepare: true });
}
