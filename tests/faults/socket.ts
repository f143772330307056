// Clients that fetch cannot play: those that stop in the middle of a request, or never read.
import { Buffer } from "node:buffer";
import { connect } from "node:net";
import { once } from "node:events";

/** Sends a request's head, and whatever there is of its body, to the broker behind `api`. */
export async function rawRequest(
  api,
  method,
  path,
  { body = Buffer.alloc(0), length = body.length } = {},
) {
  const { hostname, port } = new URL(api.url);
  const socket = connect(Number(port), hostname).pause().on("error", () => {});
  await once(socket, "connect");
  const target = path.startsWith("/") ? path : `/v1/tenants/${api.signer.tenantId}/${path}`;
  const head = [
    `${method} ${target} HTTP/1.1`,
    `Host: ${hostname}`,
    `Authorization: Bearer ${await api.signer.token()}`,
    "Content-Type: application/x-ndjson",
    `Content-Length: ${length}`,
  ];
  socket.write(`${head.join("\r\n")}\r\n\r\n`);
  socket.write(body);
  return {
    socket,
    /** Starts to read, and gives the answer's status. */
    async status() {
      const [chunk] = await once(socket.resume(), "data");
      return Number(String(chunk).split(" ")[1]);
    },
    [Symbol.dispose]: () => void socket.destroy(),
  };
}
