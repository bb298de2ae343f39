// In the frame that isolation.js opens: runs the model's worker, and passes its messages on. Null reports its failure.

const { port1, port2 } = new MessageChannel();
if (crossOriginIsolated) {
  const network = new Worker(document.body.dataset.worker, { type: "module" });
  port1.onmessage = ({ data }) => network.postMessage(data);
  network.onmessage = ({ data }) => port1.postMessage(data);
  network.onerror = () => port1.postMessage(null);
}
parent.postMessage(null, location.origin, crossOriginIsolated ? [port2] : []);
