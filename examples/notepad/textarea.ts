import { simpleDiffStringWithCursor } from "lib0/diff";
import * as Y from "yjs";

/** Keeps a text area and a shared text equal, and the caret in its place. */
export function bind(area: HTMLTextAreaElement, text: Y.Text): void {
  const doc = text.doc!;
  let selection: Y.RelativePosition[] = [];
  area.value = text.toString();

  area.addEventListener("input", () => {
    const edit = simpleDiffStringWithCursor(text.toString(), area.value, area.selectionEnd);
    doc.transact(() => {
      text.delete(edit.index, edit.remove);
      text.insert(edit.index, edit.insert);
    });
  });

  doc.on("beforeTransaction", () => {
    selection = [area.selectionStart, area.selectionEnd]
      .map((index) => Y.createRelativePositionFromTypeIndex(text, index, -1));
  });

  text.observe((_, { local }) => {
    if (local) return;
    const [start, end] = selection
      .map((position) => Y.createAbsolutePositionFromRelativePosition(position, doc)?.index ?? 0);
    area.value = text.toString();
    area.setSelectionRange(start, end);
  });
}
