import { type DBSchema, openDB } from "idb";
import type { StoredEvent, TopicStorage } from "./storage.ts";

interface Schema extends DBSchema {
  events: {
    key: number;
    value: StoredEvent & { topic: string };
    indexes: { topic: string; id: [topic: string, id: string] };
  };
}

/** Keeps topics in an IndexedDB database. Tabs that share it see each other's commits offline. */
export function indexedDbStorage(database = "countersign"): TopicStorage {
  return async (topic, onAdded) => {
    const db = await openDB<Schema>(database, 1, {
      upgrade(db) {
        const events = db.createObjectStore("events", { autoIncrement: true });
        events.createIndex("topic", "topic");
        events.createIndex("id", ["topic", "id"], { unique: true });
      },
    });
    const tabs = new BroadcastChannel(`${database}/${topic}`);
    tabs.onmessage = ({ data }) => onAdded(data);
    return {
      load: () => db.getAllFromIndex("events", "topic", topic),
      async write({ add, sent, forget }) {
        const { store, done } = db.transaction("events", "readwrite", { durability: "strict" });
        const find = (ids: string[]) =>
          Promise.all(ids.map((id) => store.index("id").openCursor([topic, id])));
        async function apply() {
          const stored = await find(add.map(({ id }) => id));
          await Promise.all(add.map((event, i) => stored[i] ?? store.add({ ...event, topic })));
          await Promise.all(
            (await find(sent)).map((row) => row?.update({ ...row.value, unsent: false })),
          );
          await Promise.all((await find(forget)).map((row) => row?.value.unsent || row?.delete()));
        }
        await Promise.all([apply(), done]);
        if (add.length > 0) tabs.postMessage(add);
      },
      close() {
        tabs.close();
        db.close();
      },
    };
  };
}
