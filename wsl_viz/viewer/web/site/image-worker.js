// The worker for all that is too slow for the page and does not need the model, so that it never waits for it.

import { assignModalities } from "./assignments.js";
import { readImage } from "./images.js";
import { findObjects } from "./objects.js";
import { serve } from "./rpc.js";

serve({ readImage, assignModalities, findObjects });
