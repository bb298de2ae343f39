// Mounting a widget as a Streamlit component.

const mounted = new WeakMap();

/** A photo dropped anywhere on the page goes to the page's uploader. */
function forwardDrop(event) {
  const input = document.querySelector('[data-testid="stFileUploaderDropzoneInput"]');
  if (!input || event.defaultPrevented || !event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  if (event.type === "drop") {
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  }
}

/** The default export that Streamlit calls whenever a component's data changes. */
export function asComponent(Widget) {
  return ({ parentElement, data, setStateValue }) => {
    if (mounted.has(parentElement)) mounted.get(parentElement).update(data);
    else {
      // The time makes each report differ from the last, so that Python always hears it.
      const report = (state) => setStateValue("state", { ...state, time: performance.now() });
      mounted.set(parentElement, new Widget(parentElement, data, report));
    }
    window.ondragover = window.ondrop = forwardDrop;
    return () => {
      window.ondragover = window.ondrop = null;
      mounted.get(parentElement).close?.();
    };
  };
}
