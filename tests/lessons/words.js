// Takes a lesson through some states, with no server, and returns what it says and shows in each.

window.tell = (kind, material, changes) => {
  const lesson = new SCREEN_KINDS[kind](material, () => {});
  return [{}, lesson.solution, ...changes].map((change) => {
    const { correct, choices, ...words } = lesson.draw({ ...lesson.start, ...change }, true);
    const texts = (selector) => [...lesson.stage.querySelectorAll(selector)].map((node) => node.textContent);
    const shown = { captions: texts("figcaption"), stories: texts(".small-bag > p:first-child") };
    return { ...words, ...shown, right: correct.map((i) => choices[i]) };
  });
};
