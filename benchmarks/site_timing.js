// From the choice of a photo: the seconds to its first answer and to the model's own, and the longest task in ms.
(name) => {
  const times = { stall: 0 };
  let start;
  const chosen = () => {
    start = performance.now();
  };
  addEventListener("change", chosen, { capture: true, once: true });
  const tasks = new PerformanceObserver((list) => {
    times.stall = Math.max(times.stall, ...list.getEntries().map((task) => task.duration));
  });
  tasks.observe({ type: "longtask" });
  const page = new MutationObserver(() => {
    if (!document.querySelector("[data-testid=stage] img").alt.startsWith(name)) return;
    times.first ??= (performance.now() - start) / 1000;
    if (document.querySelector("[data-testid=status]").dataset.state !== "ready") return;
    times.own = (performance.now() - start) / 1000;
    page.disconnect();
    tasks.disconnect();
  });
  page.observe(document.body, { subtree: true, attributes: true });
  return times;
};
