/** Where an actor sends the answer to a message. */
export interface Reply<T> {
  resolve(value: T): void;
  reject(reason: unknown): void;
}

/** What every message has. */
export interface Message {
  type: string;
  reply: Reply<never>;
}

/**
 * An actor takes one message at a time, or all that are waiting at once, and has finished with them
 * before it gets more. If it throws a `Refusal`, the unanswered ones are refused. If it throws
 * anything else it has crashed, and the next message starts a new actor in its place.
 */
export type Actor<M extends Message> =
  | { receive(message: M): Promise<void> }
  | { receiveAll(messages: M[]): Promise<void> };

/** A message as its sender writes it. */
export type Question<M> = M extends unknown ? Omit<M, "reply"> : never;

/** The answer to the message of that type. */
export type Answer<M, Type> = M extends { type: Type; reply: Reply<infer T> } ? T : never;
