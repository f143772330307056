/** Others' text. It only ever becomes text nodes, and only so much of it at once. */
import { useState } from "preact/hooks";
import { harmless } from "../../client/text.ts";
import { counted } from "../format.ts";

const AT_FIRST = { characters: 1500, lines: 24 };
const STEP = 50_000;

/** For a name or a phrase. A registry may put any value where a built-in type has a string. */
export function oneLine(value: unknown, most = 160): string {
  const text = typeof value === "string" ? value : JSON.stringify(value) ?? "";
  return harmless(text.length > most ? `${text.slice(0, most)}…` : text);
}

/** Keeps the lines, and spells out every character that could hide or reorder the others. */
export function exactly(text: string): string {
  return text.replace(/[^\n\t]+/g, harmless);
}

/** A passage, or with `code` something to be read exactly. What is left out is always announced. */
export function Text({ value, code }: { value: unknown; code?: boolean }) {
  const [extra, setExtra] = useState(0);
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2) ?? "";
  const start = text.slice(0, AT_FIRST.characters).split("\n", AT_FIRST.lines).join("\n");
  const shown = text.slice(0, start.length + extra);
  return (
    <>
      {code ? <pre class="code">{exactly(shown)}</pre> : <p class="prose" dir="auto">{shown}</p>}
      {shown.length < text.length && (
        <button
          type="button"
          class="more"
          onClick={() => setExtra(extra + STEP)}
        >
          Show more ({counted(text.length - shown.length, "character")} hidden)
        </button>
      )}
    </>
  );
}
