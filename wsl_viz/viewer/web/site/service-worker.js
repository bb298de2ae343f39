// Keeps a site's files for use offline. The exporter puts FILES above this: the `eager` ones, which are fetched here,
// and the `parts` of the model and the runtime, which download.js fetches and puts in the same cache.

const worker = /** @type {any} */ (self);
const SCOPE = worker.registration.scope;
const [EAGER, PARTS] = [FILES.eager, FILES.parts].map((names) => names.map((name) => new URL(name, SCOPE).href));

/** The name of an asset changes with its content. */
function isImmutable(url) {
  return url.startsWith(`${SCOPE}assets/`);
}

async function install() {
  const cache = await caches.open(SCOPE);
  for (const url of EAGER) {
    if (!isImmutable(url)) await cache.add(new Request(url, { cache: "no-cache" }));
    else if (!(await cache.match(url))) await cache.add(url);
  }
  await worker.skipWaiting();
}

async function activate() {
  const cache = await caches.open(SCOPE);
  const wanted = new Set([...EAGER, ...PARTS]);
  for (const request of await cache.keys()) if (!wanted.has(request.url)) await cache.delete(request);
  await worker.clients.claim();
}

/** With the headers of cross-origin isolation, which WebAssembly's threads need and a plain server does not send. */
function isolated(response) {
  if (response.status !== 200) return response;
  const headers = new Headers(response.headers);
  headers.set("Cross-Origin-Opener-Policy", "same-origin");
  headers.set("Cross-Origin-Embedder-Policy", "require-corp");
  headers.set("Document-Isolation-Policy", "isolate-and-require-corp");
  return new Response(response.body, { headers });
}

/** A page comes from the network if there is one, so that a new version of the site shows at once. */
async function respond(request, url) {
  const stored = await (await caches.open(SCOPE)).match(url);
  if (stored && isImmutable(url)) return stored;
  // The HTTP cache may hold an earlier page, whose assets are gone.
  const fresh = await fetch(request, { cache: "no-cache" }).catch(() => Response.error());
  return stored && (fresh.type === "error" || fresh.status >= 500) ? stored : fresh;
}

worker.addEventListener("install", (event) => event.waitUntil(install()));
worker.addEventListener("activate", (event) => event.waitUntil(activate()));
worker.addEventListener("fetch", (event) => {
  const [asked] = event.request.url.split(/[?#]/);
  // Some hosts drop a page's suffix.
  const known = [asked, `${asked}index.html`, `${asked}.html`].find((one) => EAGER.includes(one));
  // A newer page is isolated too, and may start only workers that have the headers.
  const url = known ?? (isImmutable(asked) && ["worker", "iframe"].includes(event.request.destination) && asked);
  if (url) event.respondWith(respond(event.request, url).then(isolated));
});
