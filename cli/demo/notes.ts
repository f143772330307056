import type { Topic } from "../../client/topics/topic.ts";
import type { Cast } from "./cast.ts";

/** An encrypted topic that two simulated devices write to. */
export class Notes {
  readonly #copies: [laptop: Topic, phone: Topic];
  #edits = 0;

  private constructor(laptop: Topic, phone: Topic) {
    this.#copies = [laptop, phone];
  }

  /** The devices sync only when told to, so their histories fork and merge. */
  static async open({ laptop, phone }: Cast): Promise<Notes> {
    const first = await laptop.topics.create({ live: false });
    return new Notes(first, await phone.topics.open(first.secret, { live: false }));
  }

  get id(): string {
    return this.#copies[0].id;
  }

  /** One merges what there is, and then both edit without seeing the other. That leaves two heads. */
  async edit(): Promise<void> {
    const [laptop, phone] = this.#copies;
    await laptop.sync();
    await this.#write(laptop);
    await phone.sync();
    for (let left = 2 + this.#edits % 3; left > 0; left--) {
      await this.#write(this.#copies[left % 2]);
    }
  }

  async #write(copy: Topic): Promise<void> {
    await copy.commit(new TextEncoder().encode(`Simulated note ${++this.#edits}`));
    await copy.flush();
  }
}
