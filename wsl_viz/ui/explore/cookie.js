// Sets a cookie that lasts until the browser is closed.

export default function setCookie({ data }) {
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API needs HTTPS, which a classroom often lacks
  document.cookie = `${data}; path=/; SameSite=Strict`;
}
