/** The topic actor: one for each topic in use. It holds the heads, and knows what a peer lacks. */
import { type TopicRow, topics } from "../../store/tables.ts";
import type { View } from "../../store/view.ts";
import type { Holder } from "../conductor/directory.ts";
import type { Reply } from "../core/actor.ts";
import type { Draft, Receipt } from "../journal/draft.ts";
import type { Entry } from "../verifier/entry.ts";
import { publish } from "./publish.ts";
import { refresh } from "./refresh.ts";
import { TopicSync, type TopicSyncReq } from "./sync.ts";

export type TopicMessage =
  /** Judges events as one write, and adds them to the draft with their blocks stripped. */
  | (Judge & { type: "publish"; entries: Entry<"topic_event">[]; reply: Reply<Receipt[]> })
  /** Hides the history before some heads. */
  | (Judge & { type: "refresh"; entry: Entry<"topic_refresh">; reply: Reply<Receipt> })
  /** The topic as of this offset of the log, or later. An unused topic has no row. */
  | (Look & { type: "describe"; reply: Reply<TopicRow | undefined> })
  /** The events that a peer lacks. They are read outside the mailbox, at the peer's pace. */
  | (Look & { type: "sync"; request: TopicSyncReq; reply: Reply<TopicSync> });

interface Judge {
  draft: Draft;
  holder: Holder;
}

interface Look {
  view: View;
  offset: number;
}

export function topicName(tenant: string, workspace: string, topic: string): string {
  return `${tenant} ${workspace} ${topic}`;
}

export class Topic {
  readonly #workspace: string;
  readonly #id: string;
  /** The committed heads and counts, and the offset of the log at which they were read. */
  #row?: TopicRow;
  #asOf = 0;

  constructor(name: string) {
    [, this.#workspace, this.#id] = name.split(" ");
  }

  async receive(message: TopicMessage): Promise<void> {
    switch (message.type) {
      case "publish":
        return message.reply.resolve(await publish(message.draft, message.holder, message.entries));
      case "refresh":
        return message.reply.resolve(await refresh(message.draft, message.holder, message.entry));
      case "describe":
        return message.reply.resolve(await this.#current(message));
      case "sync": {
        const { view, request } = message;
        return message.reply.resolve(
          await TopicSync.open(view, this.#workspace, await this.#current(message), request),
        );
      }
    }
  }

  async #current({ view, offset }: Look): Promise<TopicRow | undefined> {
    if (offset > this.#asOf) {
      this.#row = await view.fresh().rows(topics, this.#workspace).get(this.#id);
      this.#asOf = offset;
    }
    return this.#row;
  }
}
