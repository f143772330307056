"""Signs a chat message, publishes it, and reads it back. Needs the `cryptography` package.

    python3 publish.py CREDENTIAL_FILE TEXT [URL]
"""

import base64
import hashlib
import json
import sys
import time
import urllib.error
import urllib.request
import uuid
from datetime import datetime, timezone

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

WORKSPACE = "default"


def base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def canonical(value: object) -> bytes:
    """RFC 8785, for values with no floats. For those, use the `rfc8785` package."""

    def ordered(item: object) -> object:
        if isinstance(item, float):
            raise TypeError("Python does not write every float as RFC 8785 does.")
        if isinstance(item, (list, tuple)):
            return [ordered(member) for member in item]
        if isinstance(item, dict):
            # Section 3.2.3 sorts by UTF-16 code unit, and `sort_keys` by code point.
            names = sorted(item, key=lambda name: name.encode("utf-16-be"))
            return {name: ordered(item[name]) for name in names}
        return item

    return json.dumps(ordered(value), ensure_ascii=False, separators=(",", ":")).encode()


class Signer:
    def __init__(self, path: str):
        with open(path, encoding="utf-8-sig") as file:
            credential = json.load(file)
        self.tenant = credential["tenant_id"]
        self.trust_domain = credential["trust_domain"]
        self.chain = credential["delegation_chain"]
        seed, public_key = (base64.urlsafe_b64decode(credential[half] + "=") for half in "dx")
        self.key = Ed25519PrivateKey.from_private_bytes(seed)
        self.key_id = base64.b32encode(hashlib.sha256(public_key).digest()).decode().rstrip("=")

    def sign(self, fields: dict) -> dict:
        unsigned = {**fields, "signer_key_id": self.key_id, "delegation_chain": self.chain}
        return {**unsigned, "signature": base64url(self.key.sign(canonical(unsigned)))}

    def token(self) -> str:
        """A JWT that the key signs for itself. Reads need one; signed writes do not."""
        now = int(time.time())
        header = {"alg": "EdDSA", "kid": self.key_id}
        claims = {
            "aud": f"countersign:{self.tenant}",
            "iat": now,
            "exp": now + 600,
            "delegation_chain": self.chain,
        }
        text = f"{base64url(canonical(header))}.{base64url(canonical(claims))}"
        return f"{text}.{base64url(self.key.sign(text.encode()))}"


def call(url: str, headers: dict, body: bytes | None = None):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, body, headers), timeout=30) as answer:
            return json.load(answer)
    except urllib.error.HTTPError as refusal:
        sys.exit(f"Refused: {refusal.read().decode()}")


def main(path: str, text: str, url: str = "http://127.0.0.1:8000") -> None:
    signer = Signer(path)
    tenant_url = f"{url}/v1/tenants/{signer.tenant}"
    bearer = {"Authorization": f"Bearer {signer.token()}"}
    last = call(f"{tenant_url}/me", bearer)["sequence"]
    event_id = str(uuid.uuid4())
    now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
    envelope = signer.sign({
        "protocol_version": "1.3",
        "event_id": event_id,
        "event_type": "chat.message",
        "trust_domain": signer.trust_domain,
        "tenant_id": signer.tenant,
        "workspace_id": WORKSPACE,
        "thread_id": "main",
        "occurred_at": now.replace("+00:00", "Z"),
        "sequence": 0 if last is None else last + 1,
        "correlation_id": event_id,
        "payload": {"role": "agent", "text": text},
    })
    receipt = call(f"{url}/v1/events", {"Content-Type": "application/json"}, canonical(envelope))
    events_url = f"{tenant_url}/workspaces/{WORKSPACE}/events?offset={receipt['offset'] - 1}"
    stored = call(events_url, bearer)[0]
    print(f"Stored at offset {receipt['offset']}: {stored['payload']['text']}")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
