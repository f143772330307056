import * as Y from "yjs";
import { Client, Connection, TopicSecret } from "../../client/mod.ts";
import { CountersignProvider } from "../../client/yjs.ts";
import { currentSigner } from "./enrolment.ts";
import { bind } from "./textarea.ts";

const SAVED = { nowhere: "Saving", device: "Saved on this device", broker: "Saved" };

const element = <T extends HTMLElement>(selector: string) => document.querySelector<T>(selector)!;
const showError = (error: Error) => element("#error").textContent = error.message;
addEventListener("error", ({ error }) => showError(error));
addEventListener("hashchange", () => location.reload());
navigator.serviceWorker.register("/offline.js");

// A browser sends the part of a link after "#" to no server.
if (!location.hash) history.replaceState(null, "", `#${TopicSecret.generate().readWrite}`);
const secret = TopicSecret.from(location.hash.slice(1));
element<HTMLAnchorElement>("#read").href = `#${secret.readOnly}`;
element<HTMLAnchorElement>("#edit").href = location.hash;
element("#edit").hidden = !secret.writable;

const url = element<HTMLMetaElement>("[name=broker]").content;
// Unlike `connect`, this does not wait for a credential, which may have expired while offline.
const client = new Client(new Connection({ url, credential: currentSigner }), {
  workspace: "notepad",
});
const doc = new Y.Doc();
const provider = new CountersignProvider(client, secret, doc);

function showStatus() {
  const connection = provider.synced && navigator.onLine ? "Online" : "Offline";
  element("#status").textContent = `${connection} · ${SAVED[provider.saved]}`;
}
addEventListener("online", showStatus);
addEventListener("offline", showStatus);
provider.on("synced", showStatus);
provider.on("saved", showStatus);
provider.on("error", showError);

await provider.loaded;
const area = element<HTMLTextAreaElement>("textarea");
bind(area, doc.getText());
area.readOnly = !secret.writable;
area.disabled = false;
showStatus();
