// Holds back some of the server's messages, in their order, so that a test meets the states of a half-drawn page.

const listen = WebSocket.prototype.addEventListener;

WebSocket.prototype.addEventListener = function (type, listener, ...options) {
  let queue = Promise.resolve();
  const late = (event) => {
    const pause = Math.random() < 0.06 ? Math.random() * window.JITTER_MS : 0;
    queue = queue.then(() => pause && new Promise((done) => setTimeout(done, pause))).then(() => listener(event));
  };
  listen.call(this, type, type === "message" ? late : listener, ...options);
};
