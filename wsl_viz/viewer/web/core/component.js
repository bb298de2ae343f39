// Mounting a widget as a Streamlit component.

import { PayloadCache } from "./cache.js";

const mounted = new WeakMap();

class Component {
  constructor(Widget, parent, setStateValue) {
    this.cache = new PayloadCache();
    // The time makes each report differ from the last, so that Python always receives it.
    this.report = (state) => setStateValue("state", { ...state, cached: this.cache.ids, time: performance.now() });
    this.makeWidget = (data) => new Widget(parent, data, this.report);
  }

  update(received) {
    if (received.sent < this.sent) return; // Streamlit's calls can overtake one another
    this.sent = received.sent;
    const data = this.cache.complete(received);
    if (!data) this.report({});
    else if (this.widget) this.widget.update(data);
    else this.widget = this.makeWidget(data);
  }
}

/** The default export that Streamlit calls whenever a component's data changes. */
export function asComponent(Widget) {
  return ({ parentElement, data, setStateValue }) => {
    if (!mounted.has(parentElement)) mounted.set(parentElement, new Component(Widget, parentElement, setStateValue));
    mounted.get(parentElement).update(data);
    // Streamlit also cleans up when one update overtakes another, with the widget still on the page.
    return () => parentElement.isConnected || mounted.get(parentElement).widget?.close?.();
  };
}
