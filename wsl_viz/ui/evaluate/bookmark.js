// Holds a button in view while the pictures and charts above it arrive, until the user takes over.

const TAKING_OVER = ["wheel", "pointerdown", "keydown"];
const SPENT = "wsl-viz-spent-bookmark";

export default function holdInView({ data: { key, id } }) {
  if (sessionStorage.getItem(SPENT) === id) return;
  const hold = () => document.querySelector(`.st-key-${CSS.escape(key)}`)?.scrollIntoView({ block: "nearest" });
  const [growth, listening] = [new ResizeObserver(hold), new AbortController()];
  const release = () => {
    growth.disconnect();
    listening.abort();
  };
  const takeOver = () => {
    sessionStorage.setItem(SPENT, id);
    release();
  };
  growth.observe(document.querySelector('[data-testid="stMainBlockContainer"]'));
  for (const type of TAKING_OVER) window.addEventListener(type, takeOver, { capture: true, signal: listening.signal });
  return release;
}
