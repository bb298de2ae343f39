// The class that draws each kind of screen in lessons/course.py.

import { BagLesson } from "./bag.js";
import { BurstLesson } from "./burst.js";
import { FamilyLesson } from "./family.js";
import { FlipLesson, PracticeLesson } from "./flip.js";
import { GateLesson, MaskLesson } from "./masks.js";
import { CollapseLesson, ModalitiesLesson } from "./modalities.js";
import { GridsLesson, PoolingLesson } from "./pooling.js";
import { CorrectionLesson, RelianceLesson, ShortcutLesson } from "./shortcut.js";
import { TrainingLesson } from "./training.js";

export const SCREEN_KINDS = {
  bag: BagLesson,
  burst: BurstLesson,
  grids: GridsLesson,
  pooling: PoolingLesson,
  flip: FlipLesson,
  practice: PracticeLesson,
  training: TrainingLesson,
  modalities: ModalitiesLesson,
  collapse: CollapseLesson,
  mask: MaskLesson,
  gate: GateLesson,
  family: FamilyLesson,
  shortcut: ShortcutLesson,
  reliance: RelianceLesson,
  mending: CorrectionLesson,
};
