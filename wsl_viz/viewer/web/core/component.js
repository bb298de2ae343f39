// Mounting a widget as a Streamlit component.

const mounted = new WeakMap();

/** The default export that Streamlit calls whenever a component's data changes. */
export function asComponent(Widget) {
  return ({ parentElement, data, setStateValue }) => {
    if (mounted.has(parentElement)) mounted.get(parentElement).update(data);
    else {
      // The time makes each report differ from the last, so that Python always hears it.
      const report = (state) => setStateValue("state", { ...state, time: performance.now() });
      mounted.set(parentElement, new Widget(parentElement, data, report));
    }
    // Streamlit also cleans up when one update overtakes another, with the widget still on the page.
    return () => parentElement.isConnected || mounted.get(parentElement).close?.();
  };
}
