// Holds a button in view while the pictures and charts above it arrive, until the user takes over.

const TAKING_OVER = ["wheel", "pointerdown", "keydown"];

export default function holdInView({ data: key }) {
  const hold = () => document.querySelector(`.st-key-${CSS.escape(key)}`)?.scrollIntoView({ block: "nearest" });
  const growth = new ResizeObserver(hold);
  const release = () => growth.disconnect();
  growth.observe(document.querySelector('[data-testid="stMainBlockContainer"]'));
  for (const type of TAKING_OVER) window.addEventListener(type, release, { once: true, capture: true });
  return release;
}
