// Click the photo at (x, y), and resolve to the milliseconds until the frame that shows the new maps has been painted.
(board, [x, y, shiftKey]) =>
  new Promise((resolve) => {
    const photo = board.querySelector("[data-testid=clicked-photo]");
    const [{ left, top, width, height }, start] = [photo.getBoundingClientRect(), performance.now()];
    const place = { clientX: left + x * width, clientY: top + y * height, shiftKey };
    for (const type of ["pointerdown", "pointerup"]) photo.dispatchEvent(new PointerEvent(type, place));
    const watcher = new MutationObserver(() => {
      if (board.ariaBusy === "true") return;
      watcher.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
    });
    watcher.observe(board, { attributeFilter: ["aria-busy"] });
  });
