/** Where in the console one is. It lives in the URL's fragment, so links and Back just work. */
import { useLayoutEffect, useState } from "preact/hooks";
import { isIdentifier } from "../protocol/envelope/identifier.ts";

export interface Place {
  view?: string;
  workspace?: string;
  thread?: string;
  /** A part of the view, such as the timeline's commands. */
  part?: string;
  topic?: string;
  /** The offset of the event in the inspector, and its workspace if that is another. */
  event?: number;
  from?: string;
}

/** Anyone can send a link, and its values end up in requests' paths. */
export function currentPlace(): Place {
  const params = new URLSearchParams(location.hash.slice(1));
  const valid = (name: string, test: (text: string) => boolean = isIdentifier) =>
    test(params.get(name) ?? "") ? params.get(name)! : undefined;
  return {
    view: valid("view"),
    workspace: valid("workspace"),
    thread: valid("thread"),
    part: valid("part"),
    topic: valid("topic", (text) => /^[\w-]{44}$/.test(text)),
    event: Number(valid("event", (text) => /^\d{1,15}$/.test(text))) || undefined,
    from: valid("from"),
  };
}

export function linkTo(place: Place): string {
  const given = Object.entries(place).filter(([, value]) => value !== undefined);
  return `#${new URLSearchParams(given)}`;
}

/** A link that opens an event in the inspector, and leaves the rest of the page as it is. */
export function linkToEvent(place: Place, event?: number, workspace?: string): string {
  return linkTo({ ...place, event, from: workspace === place.workspace ? undefined : workspace });
}

export function usePlace(): Place {
  const [place, setPlace] = useState(currentPlace);
  useLayoutEffect(() => {
    const update = () => setPlace(currentPlace());
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return place;
}
