import { useEffect, useState } from "preact/hooks";
import { forgetLink, resume, type Session, takeLink } from "./session.ts";
import { Shell } from "./shell.tsx";
import { SignIn } from "./sign_in.tsx";

/** The way in, or the console itself. */
export function App() {
  const [state, setState] = useState<{ session?: Session; error?: Error }>();
  const { session, error } = state ?? {};

  useEffect(() => {
    function enter() {
      setState(undefined);
      resume().then((session) => setState({ session }), (error) => setState({ error }));
    }
    takeLink();
    enter();
    // A link pasted over an open console changes only the fragment.
    addEventListener("hashchange", () => takeLink() && enter());
  }, []);

  useEffect(() => () => session?.connection.close(), [session]);

  function change(next: typeof state) {
    forgetLink();
    setState(next);
  }

  if (!state) return null;
  return session
    ? <Shell session={session} leave={(error) => change({ error })} />
    : <SignIn error={error} enter={(session) => change({ session })} />;
}
