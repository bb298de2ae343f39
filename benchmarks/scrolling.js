// Scrolls an element down at 2,400 px a second for five seconds, and gives the ms between its frames.
async (element) => {
  const frames = [];
  let last = await new Promise(requestAnimationFrame);
  for (const end = last + 5000; last < end; ) {
    const now = await new Promise(requestAnimationFrame);
    element.scrollTop += 2.4 * (now - last);
    frames.push(now - last);
    last = now;
  }
  return frames;
};
