// Large parts of a component's data are sent once. Afterwards Python sends `{ id, cached: true }` in their place.

export class PayloadCache {
  constructor() {
    this.parts = new Map();
  }

  get ids() {
    return [...this.parts.values()].map((part) => part.id);
  }

  /** The data with every part in full, or null if one is no longer here, as after the component was mounted anew. */
  complete(data) {
    const whole = { ...data };
    for (const [name, part] of Object.entries(data)) {
      if (!part?.id) continue;
      if (part.id === this.parts.get(name)?.id) whole[name] = this.parts.get(name);
      else if (part.cached) return null;
      else this.parts.set(name, part);
    }
    return whole;
  }
}
