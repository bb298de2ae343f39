// Moves each slider once a frame. For each step, gives the milliseconds of work and those until the next frame is out.
async (sliders) => {
  const frame = () => new Promise(requestAnimationFrame);
  // A message posted from a frame's callback arrives once that frame has been laid out and painted.
  const painted = () =>
    new Promise((resolve) => {
      const channel = new MessageChannel();
      channel.port1.onmessage = resolve;
      channel.port2.postMessage(0);
    });
  const times = [];
  for (const slider of sliders) {
    const [lowest, highest] = [Number(slider.min), Number(slider.max)];
    for (let step = 0; step < 60; step++) {
      await frame();
      const start = performance.now();
      slider.value = lowest + (((step * 7) % 60) / 59) * (highest - lowest);
      slider.dispatchEvent(new Event("input", { bubbles: true }));
      await painted();
      const work = performance.now() - start;
      await frame();
      times.push([work, performance.now() - start]);
    }
  }
  return times;
};
