// Calling a worker's functions from the page.

/** An error whose message is written for the visitor. */
export class VisitorError extends Error {}

/** In a worker. Each function is given the caller's argument, and a callback for its progress. */
export function serve(functions) {
  self.onmessage = async ({ data: { id, name, argument } }) => {
    try {
      const result = await functions[name](argument, (progress) => self.postMessage({ id, progress }));
      self.postMessage({ id, result });
    } catch (error) {
      self.postMessage({ id, errorText: String(error?.message ?? error), plain: error instanceof VisitorError });
    }
  };
}

export class WorkerClient {
  constructor(url) {
    this.url = url;
    this.calls = new Map();
    this.count = 0;
  }

  call(name, argument, onProgress = undefined) {
    if (!this.worker) this.start();
    const id = this.count++;
    this.worker.postMessage({ id, name, argument });
    return new Promise((resolve, reject) => this.calls.set(id, { resolve, reject, onProgress }));
  }

  /** With a new worker, unless a stand-in for one is given. */
  start(standIn = null) {
    const worker = standIn ?? new Worker(this.url, { type: "module" });
    worker.onerror = () =>
      this.stop(new VisitorError("A part of this site could not be loaded. Check the connection."));
    worker.onmessage = ({ data: { id, progress, result, errorText, plain } }) => {
      const call = this.calls.get(id);
      if (progress) return call?.onProgress(progress);
      this.calls.delete(id);
      if (errorText === undefined) call?.resolve(result);
      else call?.reject(plain ? new VisitorError(errorText) : new Error(errorText));
    };
    this.worker = worker;
  }

  /** Fail the calls in progress. The next call starts a new worker. */
  stop(error = new Error("it was restarted")) {
    this.worker?.terminate();
    this.worker = null;
    for (const { reject } of this.calls.values()) reject(error);
    this.calls.clear();
  }
}
