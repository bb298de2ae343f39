// The large picture under one of its tabs, and what that tab shows below it.

import { Compare } from "./compare.js";
import { checkbox, chooser, el, setText, show, signed, tabBar, toggled } from "../core/dom.js";
import { Detections } from "./detections.js";
import { boxPath } from "../core/grid.js";
import { MaskLegend, maskWarning, paintMask } from "../widgets/masks.js";
import { ModalityMaps, paintModalities } from "../widgets/modalities.js";
import { boxesOf, visibleObjects } from "../widgets/objects.js";
import { Legend, Picture } from "../widgets/picture.js";
import { SLIDERS, Slider } from "../widgets/sliders.js";
import { Tags } from "./tags.js";
import { WhatIf } from "./whatif.js";
import { ZoomPicture } from "../widgets/zoom.js";

const TABS = {
  evidence: "Evidence",
  novelty: "Unusual",
  modalities: "Modalities",
  mask: "Mask",
  compare: "Why not that?",
  whatif: "What if?",
};

const PHONE_PIXELS = 65_000_000; // as in limits.py

export class Stage {
  /** Without a server (`live` false) there is no model to run again, and only the refined mask that was exported. */
  constructor(change, levels, live) {
    this.tabs = tabBar("View", TABS, (tab) => change({ tab }));
    this.picture = new ZoomPicture(192, (window, settled) => change({ window }, settled)).hoverable();
    this.picture.node.dataset.testid = "stage";
    this.tags = new Tags(this.picture);
    this.overview = new Picture();
    this.overview.node.classList.add("overview");
    this.legend = new Legend();
    this.sections = { compare: new Compare(change), whatif: new WhatIf(change) };

    this.level = chooser("Mask level", levels, (level) => change({ level, threshold: null }));
    this.refines = "refined" in levels; // a web site has only the arg-max mask, and no objects from its pieces
    show(this.level, live && this.refines);
    this.threshold = new Slider(SLIDERS.threshold, change);
    this.switches = {
      outline: checkbox("Outline", (outline) => change({ outline })),
      objects: checkbox("Boxes", (objects) => change({ objects })),
      layer: checkbox("Published layer", (layer) => change({ layer })),
    };
    this.maskLegend = new MaskLegend((label) => change({ hidden: toggled(this.view.hidden, label) }));
    this.maskTitle = el("span", { "data-testid": "mask-level" });
    this.correlation = el("span.note", { "data-testid": "correlation" });
    this.resolution = el("span.resolution");
    this.maskNote = el("p.note", {}, this.maskTitle, this.resolution);
    this.tools = {
      novelty: el("p.note", {}, "Orange regions are unlike every normal region that it saw in training."),
      modalities: el(".tools", {}, this.switches.layer, this.correlation),
      mask: el(
        ".tools",
        {},
        this.maskLegend.node,
        this.level,
        this.threshold.node,
        this.switches.outline,
        this.switches.objects,
      ),
      compare: this.sections.compare.tools,
      whatif: this.sections.whatif.tools,
    };
    this.multiples = new ModalityMaps((m) => change({ off: toggled(this.view.off, m) }));
    this.published = new ModalityMaps();
    this.missing = el("p.note");
    this.parts = el(".parts", {}, this.multiples.node, this.published.node, this.missing);
    this.detections = new Detections(change);
    this.strip = el(".strip", {}, this.parts, this.detections.node);
    this.tiles = checkbox("Read in tiles", (tile) => change({ tile }));
    this.size = el("span.note", { "data-testid": "size-note" });
    this.tiling = el(".tiling", {}, this.size, this.tiles);
    const { compare, whatif } = this.sections;
    this.bar = el(".bar", {}, this.tabs, this.legend.node);
    this.main = el(".main", {}, this.picture.node, this.overview.node, compare.node, whatif.node);
    this.under = el(".under", {}, ...Object.values(this.tools), this.maskNote, this.tiling);
  }

  draw(/** @type {Frame} */ frame) {
    const { scene, view, data, map, mask, modalities } = frame;
    this.view = view;
    this.tabs.press(view.tab);
    const tab = (name) => this.tabs.querySelector(`[value=${name}]`);
    show(tab("whatif"), !scene.tiled && (frame.live || data.trial));
    show(tab("novelty"), scene.novelty);
    this.drawTiling(frame);
    const section = this.sections[view.tab];
    for (const [tab, node] of Object.entries(this.tools))
      show(node, tab === view.tab && (frame.live || tab !== "whatif"));
    for (const [tab, { node }] of Object.entries(this.sections)) show(node, tab === view.tab);
    for (const [field, node] of Object.entries(this.switches)) node.input.checked = view[field];
    show(this.picture.node, !section);
    const counting = scene.peaks ? ["mask", "evidence"].includes(view.tab) : view.tab === "mask" && this.refines;
    show(this.strip, counting || view.tab === "modalities");
    show(this.parts, view.tab === "modalities");
    show(this.detections.node, counting);
    show(this.legend.node, section || view.tab === "evidence");
    show(this.maskNote, view.tab === "mask");
    const level = this.refines ? mask.level : "argmax";
    setText(this.maskTitle, `Mask · ${level === "sam" ? "SAM" : (data.levels[level]?.toLowerCase() ?? "coarse")}`);
    show(this.overview.node, view.window && !section);
    if (section) {
      this.legend.draw(scene, section.draw(frame));
      return;
    }
    const { picture } = this;
    picture.setScene(scene, `${scene.name}, with the evidence for ${scene.classes[view.label]}`);
    picture.look(view.window);
    picture.sharpen(data.closeUp);
    if (view.window) this.drawOverview(frame);
    if (counting) this.detections.draw(frame);
    if (view.tab === "modalities") this.drawModalities(frame);
    this.tags.draw(frame);
    picture.setPath("chosen", counting && this.detections.chosen ? boxPath(this.detections.chosen.box) : "");
    if (view.tab === "mask") this.drawMask(frame);
    else if (view.tab === "novelty") this.drawNovelty(scene);
    else if (view.tab === "modalities" && modalities) paintModalities(picture, modalities, view.maps, view.off);
    else {
      const boxes = counting ? boxesOf(visibleObjects(mask, view)) : "";
      picture.wholeMap = view.whole_map;
      picture.evidence(map, view, scene.limit, { boxes });
      this.legend.draw(scene, scene.limit, { ...picture.outlines, boxes: counting }, view.whole_map);
    }
  }

  /** The whole mask, small, with the part that is zoomed in on. */
  drawOverview(/** @type {Frame} */ { scene, view, mask }) {
    this.overview.setScene(scene);
    paintMask(this.overview, mask, { ...view, objects: view.objects && !scene.peaks });
    this.overview.setPath("hover", boxPath(this.picture.shown));
  }

  drawTiling(/** @type {Frame} */ { scene, view, data, live }) {
    const hasRoom = view.tab !== "modalities" && !this.sections[view.tab];
    show(this.tiling, (scene.tiled || scene.sizeWarning || data.canTile) && hasRoom);
    show(this.tiles, live && data.canTile);
    this.tiles.input.checked = view.tile ?? scene.tiled;
    // Shrinking a camera's photo is the usual thing, unless the model looks for small things.
    const warning = scene.anomaly || scene.width * scene.height > PHONE_PIXELS ? scene.sizeWarning : "";
    this.size.classList.toggle("warning", Boolean(warning));
    const size = `${scene.width.toLocaleString("en")} × ${scene.height.toLocaleString("en")} px`;
    const read = scene.sizeWarning ? "shrunk to" : "in";
    setText(this.size, warning || `${size}, ${read} ${scene.count.toLocaleString("en")} regions`);
  }

  drawNovelty(/** @type {Scene} */ { novelty }) {
    this.picture.heat(novelty.values, Math.max(novelty.peak, -novelty.lowest / 2) || 1);
    this.picture.mark();
    this.picture.readout = (region) =>
      `${signed(novelty.values[region])} · ${novelty.values[region] > 0 ? "unusual" : "usual"}`;
  }

  drawMask(/** @type {Frame} */ { scene, view, mask, result }) {
    paintMask(this.picture, mask, view);
    const warning = maskWarning(scene, mask);
    this.maskLegend.draw(
      scene,
      { ...result, present: scene.peaks || mask.level === "sam" ? mask.present : result.present },
      view,
      // Only the app refines masks, and only it has that page.
      warning && this.refines ? `${warning} A few marks in Improve can teach it.` : warning,
    );
    this.level.press(view.level);
    // For peaks, it is no different from the refined level.
    if (this.refines) show(this.level.querySelector("[value=crf]"), !scene.peaks || view.level === "crf");
    show(this.switches.objects, this.refines || scene.peaks);
    show(this.threshold.node, !scene.peaks);
    this.threshold.draw(scene, view);
    show(this.resolution, !scene.peaks && view.level !== "sam");
    const [across, down] = scene.grid.pixelsOfRegion(scene.width, scene.height);
    setText(
      this.resolution,
      `. The map has ${scene.grid.columns} × ${scene.grid.rows} regions of ${across} × ${down} px; finer detail is inferred.`,
    );
  }

  drawModalities(/** @type {Frame} */ { scene, view, regions, modalities, live }) {
    const hasLayer = modalities?.layer.length > 1;
    setText(
      this.missing,
      modalities ? "" : live ? "Finding the modalities…" : "This file holds no modalities for this class.",
    );
    show(this.missing, !modalities);
    show(this.switches.layer, hasLayer);
    show(this.published.node, hasLayer && view.layer);
    this.multiples.draw(scene, modalities?.split(view.maps) ?? [], {
      off: view.off,
      regions,
      patches: modalities?.patches,
    });
    if (!modalities) return;
    if (hasLayer && view.layer)
      this.published.draw(
        scene,
        modalities.layer.map((values) => ({ values })),
      );
    const ours = modalities.correlations[view.maps - 1];
    const notes = [
      !view.layer && "Each part's share of the best regions and of the worst. Click one to switch it off.",
      ours !== null && `Correlation ${signed(ours)}${modalities.stored ? "" : ", clustered within this image"}.`,
      hasLayer && view.layer && `The published layer's (lower row): ${signed(modalities.layerCorrelation ?? 1, 4)}.`,
    ];
    setText(this.correlation, notes.filter(Boolean).join(" "));
  }
}
