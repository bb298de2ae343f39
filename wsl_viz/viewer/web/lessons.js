// The class that draws each kind of screen in lessons/course.py.

import { BagLesson } from "./lesson_bag.js";
import { FamilyLesson } from "./lesson_family.js";
import { FlipLesson, PracticeLesson } from "./lesson_flip.js";
import { GateLesson, MaskLesson } from "./lesson_masks.js";
import { CollapseLesson, ModalitiesLesson } from "./lesson_modalities.js";
import { GridsLesson, PoolingLesson } from "./lesson_pooling.js";
import { TrainingLesson } from "./lesson_training.js";

export const SCREEN_KINDS = {
  bag: BagLesson,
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
};
