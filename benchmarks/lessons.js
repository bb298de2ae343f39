// Changes a slider, a number or a row of buttons once a frame. Each step is timed as in stepping.js.
async (control) => {
  const frame = () => new Promise(requestAnimationFrame);
  const painted = () =>
    new Promise((resolve) => {
      const channel = new MessageChannel();
      channel.port1.onmessage = resolve;
      channel.port2.postMessage(0);
    });
  const change = (step) => {
    if (!control.matches("input")) return control.children[step % control.children.length].click();
    control.value = Number(control.min) + (((step * 7) % 60) / 59) * (control.max - control.min);
    control.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const times = [];
  for (let step = 0; step < 60; step++) {
    await frame();
    const start = performance.now();
    change(step);
    await painted();
    const work = performance.now() - start;
    await frame();
    times.push([work, performance.now() - start]);
  }
  return times;
};
