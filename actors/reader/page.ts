import { LRUCache } from "lru-cache";
import { formatTime } from "../../protocol/envelope/time.ts";
import { epochOf } from "../../store/head.ts";
import type { View } from "../../store/view.ts";
import type { Access } from "../access.ts";
import { OUTFLOW, SMALL_BYTES } from "../memory.ts";
import { formatCursor, requireNothingRemoved } from "./cursor.ts";
import type { Filter } from "./filter.ts";
import { enclosed } from "./pieces.ts";
import { spliceRuns } from "./runs.ts";
import { type Budget, type Found, scan, textOf } from "./scan.ts";

/** The most that one answer holds, beside a first envelope of any size. */
export const PAGE: Budget = { count: 1000, bytes: 4 * 1024 * 1024 };

/** While memory is short, pages are too. */
const SHORT_PAGE: Budget = { count: 64, bytes: SMALL_BYTES / 2 };

/** Some envelopes in order, and where to go on from. */
export interface Page {
  count: number;
  /** A JSON array, in pieces. It is spliced from the stored text, so each envelope stays canonical. */
  json: string[];
  scanned: number;
  cursor: string;
  upToDate: boolean;
}

interface Stretch {
  after: number;
  upTo: number;
  meta: boolean;
}

/** Live readers ask for the same small pages at about the same time. A head's hash names its log. */
export function recentPages(): LRUCache<string, Page> {
  return new LRUCache({
    maxSize: 32 * SMALL_BYTES,
    maxEntrySize: SMALL_BYTES,
    sizeCalculation: ({ json }, name) =>
      json.reduce((sum, { length }) => sum + length, name.length + 256),
  });
}

/** The next envelopes after an offset, and no further than `upTo`. */
export async function readPage(access: Access, filter: Filter, stretch: Stretch): Promise<Page> {
  const { after, meta } = stretch;
  const upTo = Math.min(stretch.upTo, access.visible);
  const name = `${access.head.hash} ${after} ${upTo} ${meta} ${filter.name}`;
  const { pages } = access.broker;
  const recent = pages.get(name);
  const page = recent ?? await nextPage(access, filter, { after, upTo, meta });
  await requireNothingRemoved(access, after);
  if (!recent && page.upToDate && upTo - after <= PAGE.count) pages.set(name, page);
  return page;
}

/** Begins the page that {@linkcode readPage} is likely to be asked for next. */
export function readAhead(access: Access, filter: Filter, stretch: Stretch): void {
  const upTo = Math.min(stretch.upTo, access.visible);
  const make = () => makePage(access, filter, { ...stretch, upTo });
  access.broker.earlyPages.begin(earlyName(access, filter, stretch), make);
}

async function nextPage(access: Access, filter: Filter, stretch: Stretch): Promise<Page> {
  const early = await access.broker.earlyPages.take(earlyName(access, filter, stretch));
  // A full page stays the same however the log grows.
  const { upTo } = stretch;
  if (early && (early.upToDate ? early.scanned === upTo : early.scanned < upTo)) return early;
  return await makePage(access, filter, stretch);
}

function earlyName({ tenant, head }: Access, filter: Filter, { after, meta }: Stretch): string {
  return `${tenant} ${epochOf(head)} ${after} ${meta} ${filter.name}`;
}

async function makePage(access: Access, filter: Filter, stretch: Stretch): Promise<Page> {
  const { view, head } = access;
  const { after, upTo: end, meta } = stretch;
  using share = OUTFLOW.hasRoom(PAGE.bytes) ? OUTFLOW.claim(PAGE.bytes) : undefined;
  const budget = share ? PAGE : SHORT_PAGE;
  const spliceTo = filter.acceptsAll && !meta ? end : after;
  const runs = await spliceRuns(view, filter.workspace, [after, spliceTo], budget);
  const { rows, scanned } = await scan(view, filter, runs.scanned, end, {
    count: budget.count - runs.count,
    bytes: budget.bytes - runs.bytes,
  });
  // Whoever holds room while waiting for more can wait for ever.
  if (rows.some(({ body }) => body === null)) share?.resize(0);
  return {
    count: runs.count + rows.length,
    json: enclosed("[", runs.texts.concat(await itemsOf(view, rows, meta)), "]"),
    scanned,
    cursor: formatCursor(scanned, head),
    upToDate: scanned >= end,
  };
}

/** Envelopes as JSON; with `meta`, each in an object that says where it lies. */
export async function itemsOf(view: View, rows: Found[], meta: boolean): Promise<string[]> {
  using _room = await OUTFLOW.roomFor(view.tenant, rows.filter(({ body }) => body === null));
  const items: string[] = [];
  for (const row of rows) {
    const text = row.body ?? await textOf(view, row);
    items.push(meta ? withMeta(row, text) : text);
  }
  return items;
}

/** A batch's envelopes share their time, and formatting it costs a third of reading one. */
let lastTime = { ms: NaN, text: "" };

/** A subject holds nothing that JSON would escape. */
function withMeta({ offset, accepted_at, subject }: Found, text: string): string {
  if (accepted_at !== lastTime.ms) lastTime = { ms: accepted_at, text: formatTime(accepted_at) };
  return `{"offset":${offset},"accepted_at":"${lastTime.text}","subject":"${subject}","envelope":${text}}`;
}
