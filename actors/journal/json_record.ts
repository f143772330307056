import { records } from "../../store/tables.ts";
import type { View } from "../../store/view.ts";

/** The value of the control record at an offset that a projection points to. */
export async function readJsonRecord<T>(view: View, offset: number): Promise<T> {
  const rows = view.rows(records);
  const body = await rows.bodyOf<Uint8Array>((await rows.get(offset))!);
  return JSON.parse(new TextDecoder().decode(body));
}
