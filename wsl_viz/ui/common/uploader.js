// Helps the page's uploader: it takes a photo that is dropped anywhere, the server lets go of files that it has read,
// and the photos survive a reload.

function redirectDrop(event) {
  const zone = document.querySelector('.st-key-photo-drop [data-testid="stFileUploaderDropzone"]');
  // The uploader cancels every drop on the page, so only the target says whether it has taken this one.
  if (!zone || zone.contains(event.target) || !event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  event.dataTransfer.dropEffect = "copy";
  if (event.type === "drop") {
    const input = zone.querySelector("input");
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  }
}

/** The address of each upload, by the file's id. */
function watchUploads() {
  const addresses = new Map();
  new PerformanceObserver((requests) => {
    for (const { name, initiatorType } of /** @type {PerformanceResourceTiming[]} */ (requests.getEntries())) {
      if (initiatorType === "xmlhttprequest" && name.includes("/upload_file/")) {
        addresses.set(name.split("/").at(-1), name);
      }
    }
  }).observe({ type: "resource", buffered: true });
  return addresses;
}

/** All tabs share a cookie, so it exists only from when this page goes until the next one has opened. */
function handOverOnReload(secret) {
  const setCookie = (seconds) => {
    // biome-ignore lint/suspicious/noDocumentCookie: cookieStore is asynchronous, and needs HTTPS
    document.cookie = `wsl_viz_gallery=${secret}; max-age=${seconds}; path=/; samesite=strict`;
  };
  if (!window.onpagehide) setCookie(0);
  window.onpagehide = () => setCookie(60);
}

let uploads;

/** Streamlit keeps a file until the browser deletes it, so this sends the request of the uploader's own remove button. */
export default function assist({ data: { received, secret } }) {
  handOverOnReload(secret);
  window.ondragover = window.ondrop = redirectDrop;
  uploads ??= watchUploads();
  const headers = { "X-Xsrftoken": document.cookie.match(/_streamlit_xsrf=([^;]*)/)?.[1] ?? "" };
  for (const id of received) {
    if (uploads.has(id)) fetch(uploads.get(id), { method: "DELETE", headers }).catch(() => {}); // the page has gone
    uploads.delete(id);
  }
}
