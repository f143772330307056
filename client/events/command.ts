import { v7 as uuidv7 } from "uuid";
import type {
  CommandRequestedPayload,
  CommandResultPayload,
} from "../../protocol/envelope/generated/types.ts";
import type { Client } from "../client.ts";
import { type AwaitOptions, request } from "./request.ts";

/** A command, and the conductor that is to run it. */
export type Command = Omit<CommandRequestedPayload, "command_id"> & {
  conductor: string;
  /** A UUID by default. */
  command_id?: string;
};

/** The function behind {@link Client.command}. */
export async function command(
  client: Client,
  { conductor, command_id = uuidv7(), ...rest }: Command,
  options: AwaitOptions,
): Promise<CommandResultPayload> {
  const pending = await request(
    client,
    { type: "command.requested", payload: { ...rest, command_id } },
    {
      type: "command.result",
      fits: (result) => result.command_id === command_id && result.status !== "accepted",
    },
    { ...options, fields: { ...options.fields, destination_conductor_id: conductor } },
  );
  const result = await pending.wait();
  if (result) return result.payload;
  throw new DOMException(
    `The conductor ${conductor} gave no final result for command ${command_id} in time.`,
    "TimeoutError",
  );
}
