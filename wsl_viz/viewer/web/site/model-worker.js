// The worker that runs the model's graph through onnxruntime-web. exports/web/graph.py lists its outputs.

import { downloadParts, fetchAsset } from "./download.js";
import { serve } from "./rpc.js";

const MOST_THREADS = 4;

let ort;
let session;
let queue = Promise.resolve();

async function load({ base, runtime, graph, provider }, report) {
  const total = [...runtime.binary.parts, ...graph.parts].reduce((sum, part) => sum + part.bytes, 0);
  let done = 0;
  const received = (bytes) => {
    done += bytes;
    report({ done, total });
  };
  const script = new URL(runtime.script, base).href;
  await fetchAsset(script); // for a plain message: a failed import gives none
  ort = await import(script);
  const binary = await downloadParts(runtime.binary, base, received);
  const model = await downloadParts(graph, base, received);
  const numThreads = crossOriginIsolated ? Math.min(MOST_THREADS, navigator.hardwareConcurrency) : 1;
  Object.assign(ort.env.wasm, { wasmBinary: binary.bytes, numThreads });
  session = await ort.InferenceSession.create(model.bytes, { executionProviders: [provider], logSeverityLevel: 3 });
  return { cached: binary.cached && model.cached, threads: numThreads };
}

async function run({ pixels: { rgb, width, height }, side }) {
  const feeds = { image: new ort.Tensor("uint8", rgb, [height, width, 3]) };
  if (side) feeds.side = new ort.Tensor("float64", [side]);
  const start = performance.now();
  const outputs = await session.run(feeds);
  const values = Object.fromEntries(Object.entries(outputs).map(([name, tensor]) => [name, tensor.data]));
  return { ...values, shape: outputs.maps.dims.slice(1), seconds: (performance.now() - start) / 1000 };
}

serve({
  load,
  /** A session runs one image at a time. */
  run(request) {
    const result = queue.then(() => run(request));
    queue = result.then(null, () => null);
    return result;
  },
});
