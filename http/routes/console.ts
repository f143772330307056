/** The web console's files. They hold no data: the page asks for that with its user's token. */
import script from "../../console/generated/app.js" with { type: "text" };
import style from "../../console/generated/app.css" with { type: "text" };
import icon from "../../console/icon.svg" with { type: "text" };
import page from "../../console/index.html" with { type: "text" };
import { Refusal } from "../../protocol/errors.ts";
import { text } from "../answers.ts";
import { open, type Route } from "../route.ts";

const FILES = new Map([
  ["app.js", { type: "text/javascript", body: script }],
  ["app.css", { type: "text/css", body: style }],
  ["icon.svg", { type: "image/svg+xml", body: icon }],
]);

/** The page shows others' text and may hold a key, so it runs only its own code, and never framed. */
const POLICY = [
  "default-src 'none'",
  ...["script", "style", "img", "connect"].map((kind) => `${kind}-src 'self'`),
  ...["base-uri", "form-action", "frame-ancestors", "trusted-types"].map((name) =>
    `${name} 'none'`
  ),
  "require-trusted-types-for 'script'",
];

const HEADERS = {
  "Content-Security-Policy": POLICY.join("; "),
  "X-Content-Type-Options": "nosniff",
  "Referrer-Policy": "no-referrer",
  "Cache-Control": "no-cache",
};

export const CONSOLE_ROUTES: Route[] = [
  open({
    method: "GET",
    path: "/console",
    summary: "Get the web console",
    needs: "nothing",
  }, ({ request }) =>
    // The page's links are relative, so that a broker can be mounted under any path.
    new URL(request.url).pathname.endsWith("/")
      ? new Response(null, { status: 308, headers: { Location: "../console" } })
      : text("text/html; charset=utf-8", page, 200, HEADERS)),

  open({
    method: "GET",
    path: "/console/:file",
    summary: "Get one of the web console's files",
    needs: "nothing",
  }, ({ params }) => {
    const file = FILES.get(params.file);
    if (file) return text(`${file.type}; charset=utf-8`, file.body, 200, HEADERS);
    throw new Refusal("not_found", "The console has no such file; it starts at /console.");
  }),
];
