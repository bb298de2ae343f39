// The shape of what the viewer is given. Places are shares of the image, and arrays of numbers are packed in base64.
// viewer/payload.py and viewer/view.py write it, and tests/viewer holds their fields to these.

type Box = [x0: number, y0: number, x1: number, y1: number];
/** A number of regions (3), or a share of them ("20%"). */
type Count = number | string;

interface Pooling {
  k_plus: Count;
  k_minus: Count;
  alpha: number;
  beta?: number | null;
}

interface GridLayout {
  rows: number;
  columns: number;
  /** A region's [width, height]. */
  span: number[];
  crop?: number[];
}

/** One image under one model. */
interface ScenePayload {
  id: string;
  name: string;
  /** An image's URL. */
  photo: string;
  width: number;
  height: number;
  model: string;
  classes: string[];
  /** Where only some classes are sent: their labels in the model, and how many it has. */
  kept: { labels: number[]; of: number } | null;
  typed: boolean;
  multiLabel: boolean;
  own: Pooling;
  /** The score above which a multi-label class is present. */
  threshold: number;
  ownMaps: number;
  /** Only from a live camera that is read below the model's own size: "at 224 px". */
  scope?: string;
  /** What the maps leave out, if anything. */
  mapNote: string;
  grid: GridLayout;
  /** float32 [classes, rows, columns]. */
  maps: string;
  /** What is added to each class's h+ + α h−. */
  offsets: number[];
  /** What the equation calls the offsets, or nothing where there are none. */
  offsetName: string;
  colours: { diverging: string[]; distinct: string[]; positive: string; negative: string };
  /** The background's strength at each mask level. */
  thresholds: Record<string, number>;
  floor: { lowest: number; mean: number; overall: number; offset: number };
  maxSegmented: number;
  /** Whether the image is out of the model's distribution. */
  outOfDistribution: boolean;
  /** Whether objects are the map's peaks, and not the pieces of a mask. */
  peaks: boolean;
  tiled: boolean;
  sizeWarning: string;
  maskInDoubt?: boolean;
  /** uint8 [rows, columns]: the regions of muted concepts. */
  muted: string | null;
  /** uint8 [rows, columns]: the regions that hold data, if some do not. The others are not pooled. */
  valid?: string | null;
  /** Only for a model that learned from normal images. */
  anomaly?: { normalClass: string | null; unfamiliar: boolean };
  /** float32 [rows, columns]: above zero where a region is unlike the normal ones. */
  novelty?: string | null;
  /** Only for a model of numbers, whose `classes` name its targets. */
  numbers?: NumbersPayload;
}

/** Each list has an entry for each target. */
interface NumbersPayload {
  kind: "count" | "amount" | "grade";
  /** `baseline` is the score that regions raise or lower. */
  targets: { unit: string; digits: number; baseline: number }[];
  scores: number[];
  value: number[];
  low: number[];
  high: number[];
  /** How many regions hold data. */
  regions: number;
}

/** A bag of images. The scene's maps hold the regions of all of them, in one row. */
interface BagPayload {
  scene: ScenePayload;
  images: { name: string; photo: string; width: number; height: number; grid: GridLayout }[];
  /** The answer where no class is present. */
  nothing: string;
  /** The answer of a model of numbers. */
  estimate: string;
}

/** One class's modalities. */
interface ModalitiesPayload {
  id: string;
  label: number;
  /** The one M that is sent, for a large grid. */
  only: number | null;
  /** uint16 [1 + 2 + … + 16, regions], or [only, regions]. */
  shares: string;
  correlations: (number | null)[];
  stored: boolean;
  /** float32 [maps, regions] of the published layer. */
  layer: string;
  layerCorrelation: number | null;
  patches: string | null;
}

interface FoundObject {
  label: number;
  score: number;
  point: [x: number, y: number];
  box: Box;
  area: number;
  /** Its place in the sheet of pictures. */
  cell: number;
  /** An SVG path. */
  outline: string;
}

interface ObjectsPayload {
  id: string;
  level: string;
  threshold: number | null;
  objects: FoundObject[];
  sheet: { image: string; columns: number };
}

/** A mask as runs. Value 0 is the background, and value i is `present[i - 1]`. */
interface MaskPayload extends ObjectsPayload {
  present: number[];
  reduction: [label: number, maps: number, off: number[]] | null;
  width: number;
  height: number;
  starts: number[];
  runs: number[];
}

/** What is on screen. The viewer owns it, and reports it. */
interface View extends Pooling {
  photo: string;
  label: number;
  maps: number;
  off: number[];
  opacity: number;
  whole_map: boolean;
  tab: "evidence" | "novelty" | "modalities" | "mask" | "compare" | "whatif";
  layer: boolean;
  window: Box | null;
  tile: boolean | null;
  level: string;
  threshold: number | null;
  hidden: number[];
  outline: boolean;
  objects: boolean;
  clicks: [x: number, y: number, label: number][];
  compare: "class" | "setting" | "model";
  versus: number | null;
  pinned: Pooling | null;
  rival: string | null;
  tool: "paint" | "patch";
  edits: { kind: string; grid?: GridLayout; regions?: number[] }[];
}

/** All that the viewer is given. It works with the first five alone, with no server behind it. */
interface ViewerData {
  scene: ScenePayload;
  view: View;
  presets: Record<string, Pooling>;
  presetTitles: Record<string, string>;
  levels: Record<string, string>;
  modalities?: ModalitiesPayload | ModalitiesPayload[];
  mask?: MaskPayload;
  found?: ObjectsPayload;
  samMask?: ObjectsPayload & Pick<MaskPayload, "present" | "reduction"> & Pick<View, "clicks">;
  trial?: { id: string; edits: View["edits"]; before?: ScenePayload; after: ScenePayload; control?: ScenePayload };
  rival?: ScenePayload;
  rivals?: string[];
  closeUp?: { id: string; box: Box; image: string };
  gallery?: {
    id: string;
    photos: { id: string; name: string; thumbnail: string; width: number; height: number }[];
    /** The ids of those that can be removed. */
    uploads?: string[];
  };
  badges?: Record<string, string[]>;
  catalog?: { words: boolean; models: Record<string, string[]> };
  sam?: { offered?: boolean; megabytes?: number; errorText?: string; again?: boolean; activity?: string };
  canTile?: boolean;
  credit?: string;
  address?: string;
  /** Names the model that the visitor chose. */
  cookie?: string;
  errorText?: string;
  /** When it was sent, since a later one can arrive first. */
  sent?: number;
}

/** A web site's files, which exports/web/site.py puts above its service worker. */
declare const FILES: { eager: string[]; parts: string[] };

type Scene = import("./core/scene.js").Scene;
type ClassMap = import("./core/pooling.js").ClassMap;
/** What each part of the viewer draws. */
type Frame = ReturnType<import("./explore/viewer.js").Viewer["frame"]>;
