// The middle of the viewer: the large picture under one of its tabs, and the modalities below it.

import { Compare } from "./compare.js";
import { checkbox, chooser, el, setText, show, signed, toggled } from "../core/dom.js";
import { paintMask } from "../widgets/masks.js";
import { Multiples, paintModalities } from "../widgets/modalities.js";
import { Legend, Picture } from "../widgets/picture.js";
import { SLIDERS, Slider } from "../widgets/sliders.js";
import { WhatIf } from "./whatif.js";

const TABS = {
  evidence: "Evidence",
  modalities: "Modalities",
  mask: "Mask",
  compare: "Why not that?",
  whatif: "What if?",
};

export class Stage {
  /** Without a server (`live` false) there is no model to run again, and only the refined mask that was exported. */
  constructor(change, levels, live) {
    this.tabs = chooser("View", TABS, (tab) => change({ tab }));
    this.picture = new Picture(192).hoverable();
    this.picture.node.dataset.testid = "stage";
    this.legend = new Legend();
    this.sections = { compare: new Compare(change), whatif: new WhatIf(change) };

    this.level = chooser("Mask level", levels, (level) => change({ level, threshold: null }));
    show(this.level, live);
    this.threshold = new Slider(SLIDERS.threshold, change);
    this.switches = {
      outline: checkbox("Outline", (outline) => change({ outline })),
      objects: checkbox("Boxes", (objects) => change({ objects })),
      layer: checkbox("Published layer", (layer) => change({ layer })),
    };
    this.likeness = el("span.note", { "data-testid": "correlation" });
    this.resolution = el("p.note.resolution");
    this.tools = {
      modalities: el(".tools", {}, this.switches.layer, this.likeness),
      mask: el(".tools", {}, this.level, this.threshold.node, this.switches.outline, this.switches.objects),
      compare: this.sections.compare.tools,
      whatif: this.sections.whatif.tools,
    };
    this.multiples = new Multiples((m) => change({ off: toggled(this.view.off, m) }));
    this.published = new Multiples();
    this.missing = el("p.note");
    this.strip = el(".strip", {}, this.multiples.node, this.published.node, this.missing);
    this.main = el(".main", {}, this.picture.node, this.sections.compare.node, this.sections.whatif.node);
    this.under = el(".under", {}, ...Object.values(this.tools), this.legend.node, this.resolution);
  }

  draw(frame) {
    const { scene, view, map, mask, modalities } = frame;
    this.view = view;
    this.tabs.press(view.tab);
    show(this.tabs.lastChild, frame.live || frame.data.trial);
    const section = this.sections[view.tab];
    for (const [tab, node] of Object.entries(this.tools))
      show(node, tab === view.tab && (frame.live || tab !== "whatif"));
    for (const [tab, { node }] of Object.entries(this.sections)) show(node, tab === view.tab);
    for (const [field, node] of Object.entries(this.switches)) node.input.checked = view[field];
    show(this.picture.node, !section);
    show(this.strip, !section && view.tab !== "mask");
    show(this.legend.node, section || view.tab === "evidence");
    show(this.resolution, view.tab === "mask");
    if (section) {
      this.legend.draw(scene, section.draw(frame));
      return;
    }
    this.legend.draw(scene);
    this.picture.setScene(scene, `${scene.name}, with the evidence for ${scene.classes[view.label]}`);
    if (view.tab === "mask") this.drawMask(scene, view, mask);
    else {
      if (view.tab === "modalities" && modalities) paintModalities(this.picture, modalities, view.maps, view.off);
      else this.picture.evidence(map, view);
      this.drawModalities(frame);
    }
  }

  drawMask(scene, view, mask) {
    paintMask(this.picture, mask, view);
    this.level.press(view.level);
    this.threshold.draw(scene, view);
    const [across, down] = scene.grid.pixelsOfRegion(scene.width, scene.height);
    setText(
      this.resolution,
      `The map has ${scene.grid.columns} × ${scene.grid.rows} regions of ${across} × ${down} px; finer detail is inferred.`,
    );
  }

  drawModalities({ scene, view, regions, modalities, live }) {
    const detailed = view.tab === "modalities";
    const hasLayer = modalities?.layer.length > 1;
    setText(
      this.missing,
      modalities ? "" : live ? "Finding the modalities…" : "This file holds no modalities for this class.",
    );
    show(this.missing, !modalities);
    show(this.switches.layer, hasLayer);
    show(this.published.node, detailed && hasLayer && view.layer);
    this.multiples.draw(scene, modalities?.split(view.maps) ?? [], {
      off: view.off,
      regions,
      patches: detailed && modalities?.patches,
    });
    if (!detailed || !modalities) return;
    if (hasLayer && view.layer)
      this.published.draw(
        scene,
        modalities.layer.map((values) => ({ values })),
      );
    const ours = modalities.correlations[view.maps - 1];
    const notes = [
      ours !== null && `Correlation ${signed(ours)}`,
      hasLayer && view.layer && `the published layer's (lower row) ${signed(modalities.layerCorrelation ?? 1, 4)}`,
      !view.layer && !modalities.stored && "clustered within this image",
      !view.layer && "click a map to switch it off",
    ];
    setText(this.likeness, notes.filter(Boolean).join(" · "));
  }
}
