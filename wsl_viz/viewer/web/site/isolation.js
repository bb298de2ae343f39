// WebAssembly's threads need cross-origin isolation. The service worker adds its headers, which is too late for the
// page of a first visit. A frame that is opened afterwards gets them, and Chromium isolates such a frame on its own.

import { el } from "../core/dom.js";

const MOST_WAIT_MS = 10_000;

let activation;

/** Whether the service worker runs. Browsers have one only on localhost and over HTTPS. */
export function serviceWorkerRuns() {
  activation ??= activateServiceWorker();
  return activation;
}

async function activateServiceWorker() {
  const registration = await navigator.serviceWorker?.register("service-worker.js").catch(() => null);
  const service = registration?.active ?? registration?.waiting ?? registration?.installing;
  while (service && !["activated", "redundant"].includes(service.state)) {
    await new Promise((resolve) => service.addEventListener("statechange", resolve, { once: true }));
  }
  return service?.state === "activated";
}

/** A stand-in for the model's worker, which worker-frame.js runs in isolation. Null where that gains nothing. */
export async function isolatedWorker(frameUrl) {
  const timeout = new Promise((resolve) => setTimeout(resolve, MOST_WAIT_MS));
  if (crossOriginIsolated || !(await Promise.race([serviceWorkerRuns(), timeout]))) return null;
  const frame = el("iframe", { src: frameUrl, title: "The model", hidden: "" });
  const answer = new Promise((resolve) => {
    addEventListener("message", ({ source, ports }) => source === frame.contentWindow && resolve(ports[0]));
  });
  document.body.append(frame);
  const port = await Promise.race([answer, timeout]);
  if (!port) {
    frame.remove();
    return null;
  }
  const proxy = { postMessage: (data) => port.postMessage(data), terminate: () => frame.remove() };
  port.onmessage = (event) => proxy[event.data ? "onmessage" : "onerror"](event);
  return proxy;
}
