// A service worker that lets the page load without a network. The notes are in IndexedDB already.
const FILES = ["/", "/app.js"];
const cache = caches.open("notepad");

addEventListener("install", (event) => event.waitUntil(cache.then((c) => c.addAll(FILES))));

addEventListener("fetch", (event) => {
  const { origin, pathname } = new URL(event.request.url);
  if (origin !== location.origin || !FILES.includes(pathname)) return;
  event.respondWith(
    fetch(event.request).then(
      async (response) => {
        if (response.ok) await (await cache).put(pathname, response.clone());
        return response;
      },
      async () => (await cache).match(pathname),
    ),
  );
});
