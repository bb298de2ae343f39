// Fetching a site's files. A large one comes in gzipped parts, and each part is cached once it has arrived whole.

import { VisitorError } from "./rpc.js";

const STALL_MS = 30_000;
const GONE = "A part of this site is no longer on the server. The site may have been updated, so reload the page.";

export async function fetchAsset(url) {
  const response = await fetch(url).catch(() => null);
  if (response?.status === 404) throw new VisitorError(GONE);
  if (!response?.ok) throw new VisitorError("A part of this site could not be loaded. Check the connection.");
  return response;
}

async function fetchPart(url, received) {
  const controller = new AbortController();
  let watchdog = setTimeout(() => controller.abort(), STALL_MS);
  const counter = new TransformStream({
    transform(chunk, output) {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => controller.abort(), STALL_MS);
      received(chunk.length);
      output.enqueue(chunk);
    },
  });
  try {
    // Past the HTTP cache, which could hand the same damaged part to every attempt.
    const response = await fetch(url, { signal: controller.signal, cache: "no-store" });
    if (response.ok) return await new Response(response.body.pipeThrough(counter)).blob();
    if (response.status === 404) throw new VisitorError(GONE);
    throw new VisitorError(`The model could not be downloaded: the server answered ${response.status}.`);
  } finally {
    clearTimeout(watchdog);
  }
}

/** gzip's checksum refuses a part that is damaged or cut short. */
async function unpacked(blob) {
  return new Uint8Array(await new Response(blob.stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer());
}

/** The `bytes` of a file, and whether all of it is `cached`. `base` is the site's address, and names its cache. */
export async function downloadParts({ bytes: length, parts }, base, received) {
  const cache = await globalThis.caches?.open(base).catch(() => null);
  const bytes = new Uint8Array(length);
  let filled = 0;
  let cached = Boolean(cache);
  for (const part of parts) {
    const url = new URL(part.url, base);
    const stored = await cache?.match(url);
    try {
      const blob = await (stored ? stored.blob() : fetchPart(url, received));
      const content = await unpacked(blob);
      bytes.set(content, filled);
      filled += content.length;
      if (stored) received(part.bytes);
      else if ((await cache?.put(url, new Response(blob)).catch(() => false)) === false) cached = false; // no room
    } catch (error) {
      await cache?.delete(url);
      throw error instanceof VisitorError ? error : new VisitorError("The model's download was interrupted.");
    }
  }
  return { bytes, cached };
}
