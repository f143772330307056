import { builtInRegistry as registry } from "../../protocol/envelope/built_in.ts";
import { answer } from "../../store/thread.ts";
import { isSigned } from "./verify.ts";

export interface Verified {
  id: string;
  subject: string;
}

answer((texts: string[]) => ({ value: texts.map(verify) }));

function verify(text: string): Verified | null {
  try {
    // The registry is Ajv, with the protocol's schemas.
    const envelope = registry.validate(JSON.parse(text));
    if (!isSigned(envelope)) return null;
    return { id: envelope.event_id, subject: registry.subjectOf(envelope) };
  } catch {
    return null;
  }
}
