import { asComponent } from "../core/component.js";
import { FilmPlayer } from "./player.js";

export default asComponent(FilmPlayer);
