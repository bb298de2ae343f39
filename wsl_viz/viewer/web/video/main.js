import { asComponent } from "../core/component.js";
import { VideoPlayer } from "./player.js";

export default asComponent(VideoPlayer);
