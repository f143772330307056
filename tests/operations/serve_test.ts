import assert from "node:assert/strict";
import { parseLines } from "../support/api.ts";
import { integration } from "../support/permissions.ts";
import { COUNTERSIGN, integrationIf, openFolder, works } from "./process.ts";

const SERVE = [...COUNTERSIGN, "--port", "0"];

integration(
  "a server logs requests without their content, and has a port for metrics",
  async () => {
    await using folder = await openFolder();
    const server = await folder.serve([...SERVE, "--metrics-port", "0"], {
      COUNTERSIGN_LOG_LEVEL: "debug",
    });
    const [metrics] = (await server.nextLine()).match(/http:\/\/127\.0\.0\.1:\S+/);
    const env = { COUNTERSIGN_URL: server.url };
    await folder.ok([...COUNTERSIGN, "publish", "--text", "private words"], env);
    assert.match(await folder.ok([...COUNTERSIGN, "tail"], env), /private words/);
    assert.match(await (await fetch(metrics)).text(), /^countersign_tenants 1$/m);
    assert.equal((await fetch(new URL("/v1/registry", metrics))).status, 404);

    const log = await server.stop();
    assert.doesNotMatch(log, /private words|eyJ|\[hidden\]/);
    assert.partialDeepStrictEqual(parseLines(log), [
      { level: "debug", route: "POST /v1/events" },
      {
        level: "debug",
        route: "GET /v1/tenants/:tenant/workspaces/:workspace/events",
        status: 200,
      },
      { level: "info", message: "Stopping", signal: "SIGTERM" },
    ]);
  },
);

integrationIf(works(["openssl", "version"]), "a server speaks HTTPS, or says why not", async () => {
  await using folder = await openFolder();
  const certify = (name: string, more = "") =>
    folder.ok(
      (`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name} ` +
        `-keyout ${name}.key -out ${name}.pem ${more}`).trim().split(" "),
    );
  await certify("ca");
  await certify(
    "broker",
    "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1",
  );
  const pem = await Deno.readTextFile(`${folder.path}/broker.pem`);
  await folder.save("broker.pem", `\uFEFF${pem.replaceAll("\n", "\r\n")}`);

  const mistakes = {
    "--tls-cert broker.pem": /needs both/,
    "--tls-cert broker.key --tls-key broker.key": /broker.key holds no certificate/,
    "--tls-cert broker.pem --tls-key ca.key": /ca.key is not the key of/,
  };
  for (const [flags, advice] of Object.entries(mistakes)) {
    const { code, err } = await folder.run([...SERVE, ...flags.split(" ")]);
    assert.notEqual(code, 0);
    assert.match(err, advice);
  }

  const server = await folder.serve([...SERVE, "--tls-cert=broker.pem", "--tls-key=broker.key"]);
  assert.match(server.url, /^https:/);
  const env = { COUNTERSIGN_URL: server.url, DENO_CERT: "ca.pem" };
  await folder.ok([...COUNTERSIGN, "publish", "--text", "over TLS"], env);
  assert.match(await folder.ok([...COUNTERSIGN, "tail"], env), /over TLS/);
  await server.stop();
});
