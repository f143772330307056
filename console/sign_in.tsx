import { CredentialPicker } from "./parts/credential.tsx";
import { Brand, Failure } from "./parts/page.tsx";
import type { Session } from "./session.ts";

export function SignIn({ error, enter }: { error?: Error; enter(session: Session): void }) {
  return (
    <main class="sign-in">
      <div class="card">
        <Brand />
        <h1>Sign in</h1>
        <Failure error={error} />
        <p>Run this where your key is, and open the link that it prints.</p>
        <pre class="code">countersign console</pre>
        <p class="rule">or</p>
        <CredentialPicker label="Choose a credential file" onLoad={enter} />
        <p class="muted small">
          The file is read by this page. Its private key is neither sent nor stored.
        </p>
      </div>
    </main>
  );
}
