// Changes each slider, number or row of buttons once a frame.
// For each step, gives the milliseconds of work and those until the next frame is out.
async (controls) => {
  const frame = () => new Promise(requestAnimationFrame);
  // A message posted from a frame's callback arrives once that frame has been laid out and painted.
  const painted = () =>
    new Promise((resolve) => {
      const channel = new MessageChannel();
      channel.port1.onmessage = resolve;
      channel.port2.postMessage(0);
    });
  const change = (control, step) => {
    if (!control.matches("input")) return control.children[step % control.children.length].click();
    control.value = Number(control.min) + (((step * 7) % 60) / 59) * (control.max - control.min);
    control.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const times = [];
  for (const control of controls) {
    for (let step = 0; step < 60; step++) {
      await frame();
      const start = performance.now();
      change(control, step);
      await painted();
      const work = performance.now() - start;
      await frame();
      times.push([work, performance.now() - start]);
    }
  }
  return times;
};
