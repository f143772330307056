import { useMemo } from "preact/hooks";
import { counted } from "../format.ts";
import { Save } from "../parts/save.tsx";
import { exactly } from "../parts/text.tsx";

/** An envelope may have 8 MiB, which is for saving and not for drawing. */
const MOST_SHOWN = 20_000;

/** A string, with the colon that makes it a name if one follows. */
const STRING = /("(?:[^"\\]|\\.)*":?)/;

/** A value as coloured JSON, with a link that saves all of it. */
export function Json({ title, value, file }: { title: string; value: object; file: string }) {
  const text = useMemo(() => JSON.stringify(value, null, 2), [value]);
  const parts = exactly(text.slice(0, MOST_SHOWN)).split(STRING);
  return (
    <>
      <h3>
        {title}
        <Save text={text} file={file}>Save</Save>
      </h3>
      <pre class="code json">
        {parts.map((part, at) =>
          at % 2 ? <span key={at} class={part.endsWith(":") ? "name" : "string"}>{part}</span> : part
        )}
      </pre>
      {text.length > MOST_SHOWN && (
        <p class="muted small">
          Save it to see the other {counted(text.length - MOST_SHOWN, "character")}.
        </p>
      )}
    </>
  );
}
