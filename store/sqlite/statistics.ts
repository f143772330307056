import type { DatabaseSync } from "node:sqlite";

/**
 * Tells the planner that every table is large, and that each column of an index narrows it 32-fold.
 * Left to guess, it takes a range of offsets to hold less than a row, and reads a whole workspace to
 * find one thread. Real statistics would go stale; sqlite.org/optoverview.html describes this way.
 */
export function declareStatistics(database: DatabaseSync): void {
  database.exec(`
    ANALYZE sqlite_schema;
    DELETE FROM sqlite_stat1;
    INSERT INTO sqlite_stat1
      SELECT t.name, iif(l.wr AND i.origin = 'pk', t.name, i.name), (1000000000 >> 10 * i.partial) || ' ' || (
        SELECT group_concat(
          iif(i."unique" AND seqno = last, 1, 1000000000 >> 10 * i.partial + 5 * (seqno + 1)), ' ' ORDER BY seqno)
        FROM (SELECT seqno, max(seqno) OVER () AS last FROM pragma_index_info(i.name)))
      FROM sqlite_schema t, pragma_table_list(t.name) l, pragma_index_list(t.name) i
      WHERE t.type = 'table';
    ANALYZE sqlite_schema`);
}
