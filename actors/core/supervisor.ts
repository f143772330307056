import { Refusal } from "../../protocol/errors.ts";
import type { Actor, Answer, Message, Question } from "./actor.ts";

/** How a supervisor makes its actors, and how much it lets them hold. */
export interface SupervisorOptions<M extends Message> {
  start(name: string): Actor<M>;
  onCrash(name: string, error: unknown): void;
  /** How many messages may wait for one actor. */
  mailboxSize?: number;
  /** An idle actor retires after between one and two times this. */
  idleMs?: number;
  /** With this many actors, the idle ones retire early. */
  crowd?: number;
}

interface Cell<M extends Message> {
  actor?: Actor<M>;
  mailbox: M[];
  /** Set while it works through its mailbox. */
  running?: Promise<void>;
  /** Whether it has had a message since the last sweep. */
  used: boolean;
}

/** The actors of one kind, by name: started on demand, replaced if they crash, retired when idle. */
export class Supervisor<M extends Message> {
  readonly #options: Required<SupervisorOptions<M>>;
  readonly #cells = new Map<string, Cell<M>>();
  readonly #sweeper: ReturnType<typeof setInterval>;
  #stopped = false;

  constructor(options: SupervisorOptions<M>) {
    this.#options = { mailboxSize: 4096, idleMs: 30_000, crowd: 4096, ...options };
    this.#sweeper = setInterval(() => this.#sweep(), this.#options.idleMs);
  }

  /** How many actors are in memory. */
  get size(): number {
    return this.#cells.size;
  }

  /** @throws {Refusal} `overloaded` if the mailbox is full; `unavailable` if the actor crashes. */
  ask<Q extends Question<M> & { type: string }>(
    name: string,
    question: Q,
  ): Promise<Answer<M, Q["type"]>> {
    if (this.#stopped) return Promise.reject(stopping());
    const cell = this.#cells.get(name) ?? this.#admit(name);
    if (cell.mailbox.length >= this.#options.mailboxSize) {
      return Promise.reject(new Refusal("overloaded", "Too many requests are waiting; try again."));
    }
    const reply = Promise.withResolvers<Answer<M, Q["type"]>>();
    cell.mailbox.push({ ...question, reply } as unknown as M);
    cell.used = true;
    cell.running ??= this.#run(name, cell);
    return reply.promise;
  }

  /** Refuses new messages, and waits until those already accepted are answered. */
  async stop(): Promise<void> {
    this.#stopped = true;
    clearInterval(this.#sweeper);
    await Promise.all(this.#cells.values().map((cell) => cell.running));
    this.#cells.clear();
  }

  async #run(name: string, cell: Cell<M>): Promise<void> {
    // An actor never runs on its sender's stack.
    await undefined;
    while (cell.mailbox.length > 0) {
      let taken = cell.mailbox.splice(0, 1);
      try {
        const actor = cell.actor ??= this.#options.start(name);
        if ("receive" in actor) await actor.receive(taken[0]);
        else await actor.receiveAll(taken = taken.concat(cell.mailbox.splice(0)));
      } catch (error) {
        const refusal = error instanceof Refusal ? error : this.#crashed(name, cell, error);
        for (const { reply } of taken) reply.reject(refusal);
      }
    }
    cell.running = undefined;
  }

  #crashed(name: string, cell: Cell<M>, cause: unknown): Refusal {
    cell.actor = undefined;
    this.#options.onCrash(name, cause);
    return new Refusal("unavailable", "The broker failed at this request; try again.", { cause });
  }

  #admit(name: string): Cell<M> {
    if (this.#cells.size >= this.#options.crowd) this.#sweep();
    const cell = { mailbox: [], used: true };
    this.#cells.set(name, cell);
    return cell;
  }

  #sweep(): void {
    for (const [name, cell] of this.#cells) {
      if (!cell.used && !cell.running) this.#cells.delete(name);
      cell.used = false;
    }
  }
}

/** The answer to work that arrives during shutdown. */
export function stopping(): Refusal {
  return new Refusal("unavailable", "The broker is stopping; try again.");
}
