import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { join } from "node:path";
import { natsSettings } from "../../cli/nats_options.ts";
import { Api } from "../support/api.ts";
import { startBroker } from "../support/broker.ts";
import { natsTest, startNats } from "../support/nats.ts";
import { integration } from "../support/permissions.ts";
import { keptLog } from "./bridged.ts";

/** Starts a broker with these flags, and returns its log once it has said this. */
async function serveUntil(flags, pattern = /Created the NATS stream OL_EVENTS_ops/) {
  const log = keptLog();
  await using broker = await startBroker({ log, nats: await natsSettings(flags) });
  await (await Api.of(broker)).say("a");
  await log.said(pattern);
}

async function folder() {
  const path = await Deno.makeTempDir();
  return {
    path,
    /** As Notepad would. */
    async save(name, text) {
      await Deno.writeTextFile(join(path, name), `\ufeff${text}\n\n`.replaceAll("\n", "\r\n"));
      return join(path, name);
    },
    [Symbol.asyncDispose]: () => Deno.remove(path, { recursive: true }),
  };
}

const configured = (text) => startNats({ edit: () => `host: 127.0.0.1\njetstream {}\n${text}` });

integration("--nats takes servers and a login, and its errors quote neither", async () => {
  const { servers, user, pass, tls } = await natsSettings({
    nats: "nats://me:p%2Cw@a.example, b.example:5222,tls://[::1]:1/",
  });
  assert.deepEqual(servers, ["a.example:4222", "b.example:5222", "[::1]:1"]);
  assert.deepEqual([user, pass, !!tls], ["me", "p,w", true]);
  assert.equal(await natsSettings({}), undefined);

  for (
    const [flags, pattern] of [
      [{ nats: "nats://me:sec/ret@host" }, /percent-encoded/],
      [{ nats: "nats://me:sec%ret@host" }, /percent-encoded/],
      [{ nats: "nats://me:sec,ret@host" }, /percent-encoded/],
      [{ nats: "http://host" }, /nats:\/\/HOST/],
      [{ nats: "" }, /nats:\/\/HOST/],
      [{ nats: "nats://secret@a,nats://other@b" }, /one way/],
      [{ nats: "nats://secret@a", natsCreds: "file" }, /one way/],
      [{ nats: "a", natsTlsCert: "file" }, /go together/],
      [{ nats: "a", natsCreds: "no-such-file" }, /--nats-creds: cannot read no-such-file/],
      [{ nats: "a", natsNkey: import.meta.filename }, /--nats-nkey: .* not that kind of file/],
      [{ natsReplicas: 3 }, /--nats-replicas needs --nats/],
    ] as const
  ) {
    await assert.rejects(natsSettings(flags), (error: Error) => {
      assert.match(error.message, pattern);
      return error.name === "UsageError" && !/me:sec|secret/.test(error.message);
    });
  }
});

natsTest("a token lets the broker in, and a wrong one stops it from starting", async () => {
  await using nats = await configured("authorization { token: sesame }");
  const [server] = nats.options.servers;
  await serveUntil({ nats: `nats://sesame@${server}` });
  await using data = await folder();
  const wrong = await natsSettings({ nats: `nats://barley@${server}` });
  const { openBroker } = await import("../../mod.ts");
  await assert.rejects(
    openBroker({ data: data.path, verifiers: 1, log: keptLog(), nats: wrong }),
    /NATS refused the broker's credentials/,
  );
});

natsTest("resets from a server that refuses logins do not end the process", async () => {
  await using nats = await configured("authorization { token: sesame }");
  const { Link } = await import("../../actors/bridge/link.ts");
  const { Complaints } = await import("../../actors/bridge/complaints.ts");
  // Whether the reset comes before the socket is dropped is a race.
  for (let attempt = 0; attempt < 50; attempt++) {
    const options = { servers: nats.options.servers, token: "barley" };
    const link = new Link(options, new Complaints(keptLog()), () => {});
    await assert.rejects(link.open().finally(() => link.close()), /refused/);
  }
});

natsTest("an NKey lets the broker in", async () => {
  const user = (await import("@nats-io/transport-node")).nkeys.createUser();
  const seed = new TextDecoder().decode(user.getSeed());
  await using nats = await configured(
    `authorization { users: [{ nkey: ${user.getPublicKey()} }] }`,
  );
  await using files = await folder();
  await serveUntil({ nats: nats.options.servers[0], natsNkey: await files.save("user.nk", seed) });
});

natsTest("a .creds file lets the broker in", async () => {
  const { nkeys } = await import("@nats-io/transport-node");
  const [operator, user] = [nkeys.createOperator(), nkeys.createUser()];
  const [system, account] = [nkeys.createAccount(), nkeys.createAccount()];
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
  const jwt = (issuer, subject, type, fields = {}) => {
    const nats = { type, version: 2, ...fields };
    const claims = { iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats };
    const signed = `${encode({ typ: "JWT", alg: "ed25519-nkey" })}.${encode(claims)}`;
    return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString("base64url")}`;
  };
  const unlimited = { subs: -1, data: -1, payload: -1 };
  const limits = { ...unlimited, conn: -1, disk_storage: -1, streams: -1 };
  await using nats = await configured(`
    operator: "${jwt(operator, operator, "operator")}"
    system_account: ${system.getPublicKey()}
    resolver: MEMORY
    resolver_preload {
      ${system.getPublicKey()}: "${jwt(operator, system, "account")}"
      ${account.getPublicKey()}: "${jwt(operator, account, "account", { limits })}"
    }`);
  const block = (name, text) => `-----BEGIN ${name}-----\n${text}\n------END ${name}------\n\n`;
  const creds = block("NATS USER JWT", jwt(account, user, "user", unlimited)) +
    block("USER NKEY SEED", Buffer.from(user.getSeed()).toString());
  await using files = await folder();
  await serveUntil({ nats: nats.url.split("@")[1], natsCreds: await files.save("a.creds", creds) });
});

for (const first of [false, true]) {
  natsTest(`TLS checks both ends${first ? ", with the handshake first" : ""}`, async () => {
    await using files = await folder();
    const at = (name) => join(files.path, name);
    const certify = async (name, ...more) => {
      const args = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(
        " ",
      );
      args.push("-subj", `/CN=${name}`, "-keyout", `${name}.key`, "-out", `${name}.pem`, ...more);
      const made = await new Deno.Command("openssl", { args, cwd: files.path }).output();
      assert.ok(made.success, new TextDecoder().decode(made.stderr));
    };
    await certify("ca");
    await certify("stranger");
    await certify(
      "end",
      ...["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"],
      ...["-addext", "subjectAltName=IP:127.0.0.1"],
    );
    await using nats = await configured(`tls {
      cert_file: "${at("end.pem")}", key_file: "${at("end.key")}", ca_file: "${at("ca.pem")}"
      verify: true, handshake_first: ${first}, timeout: 30
    }`);
    const resaved = async (name) => files.save(`my-${name}`, await Deno.readTextFile(at(name)));
    const flags = {
      nats: `tls://${nats.options.servers[0]}`,
      natsTlsCa: await resaved("ca.pem"),
      natsTlsCert: await resaved("end.pem"),
      natsTlsKey: await resaved("end.key"),
      natsTlsFirst: first,
    };
    await serveUntil(flags);
    await serveUntil(
      { ...flags, natsTlsCa: at("stranger.pem") },
      /cannot be reached .*certificate/i,
    );
  });
}

natsTest("tls:// never falls back to plain text", async () => {
  await using nats = await configured("");
  await serveUntil({ nats: `tls://${nats.options.servers[0]}` }, /cannot be reached .*tls/);
});
