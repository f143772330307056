/**
 * The NATS library (3.5) takes every listener off a socket when it has done with it. If a
 * reset is about to be reported just then, as after a refused login or a killed server, nothing
 * hears it and the process ends. Importing this leaves one listener on each of its sockets.
 */
import type { Socket } from "node:net";

// The package does not export its transport, so it is found beside the package's entry.
const entry = import.meta.resolve("@nats-io/transport-node");
const { NodeTransport } = await import(new URL("node_transport.js", entry).href);

// The first meets the socket that was dialled; the second, the one that TLS may put in its place.
for (const name of ["peekInfo", "setupHandlers"] as const) {
  const method: () => unknown = NodeTransport.prototype[name];
  Object.assign(NodeTransport.prototype, {
    [name](this: { socket: Socket }) {
      const { socket } = this;
      const remove = socket.removeAllListeners.bind(socket);
      socket.removeAllListeners = (...event: []) => remove(...event).on("error", () => {});
      return method.call(this);
    },
  });
}
