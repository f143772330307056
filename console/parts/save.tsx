/** Long enough for the browser to have started on the download. */
const KEEP_MS = 60_000;

/** A button that saves JSON text as a file. */
export function Save({ text, file, children }: { text: string; file: string; children: string }) {
  function save() {
    const href = URL.createObjectURL(new Blob([text, "\n"], { type: "application/json" }));
    Object.assign(document.createElement("a"), { href, download: file }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEEP_MS);
  }
  return <button type="button" onClick={save}>{children}</button>;
}
