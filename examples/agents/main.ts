import { generateCredential, openBroker } from "../../mod.ts";
import { tell } from "./story.ts";

const root = generateCredential("acme");
await using cleanup = new AsyncDisposableStack();
const data = await Deno.makeTempDir({ prefix: "countersign-agents-" });
cleanup.defer(() => Deno.remove(data, { recursive: true }));
await using broker = await openBroker({
  data,
  roots: [{ tenant: root.tenant_id, publicKey: root.x }],
});

console.log("The agents, the approver and the build are simulated. The broker is real.\n");
await tell(broker.listen({ port: 0 }), root, console.log);
