// A video in Explore. It keeps every moment's maps, so scrubbing and the sliders never wait for Python.

import { el, pushButton, setText, whenChanged } from "../core/dom.js";
import { Feed } from "../stream/feed.js";
import { poolClip } from "./clip.js";
import { Timeline, clock } from "./timeline.js";

const LONGEST_STEP = 0.5; // seconds: a long video's moments are far apart, and play faster than life

export class VideoPlayer extends Feed {
  constructor(parent, data, report) {
    super(parent, report);
    const seek = (at) => {
      this.play(false);
      this.go(at);
    };
    this.timeline = new Timeline(seek, (label) => this.viewer.change({ label }, true));
    this.timeline.input.onchange = () => this.sendReport();
    this.button = pushButton("", () => this.play(!this.timer), ".play");
    this.time = el("span", { "data-testid": "clock" });
    this.progress = el("span.note", { "data-testid": "moments-read" });
    const tools = el(".tools", {}, this.button, this.time, this.timeline.key, this.progress, this.keep);
    this.transport.append(this.timeline.chart, tools, this.timeline.bag);
    this.clipChanged = whenChanged();
    this.chartChanged = whenChanged();
    this.update(data);
  }

  restart() {
    const { times, at } = this.data;
    this.frames = times.map(() => null);
    // Another model of the same video stays at the same place.
    const place = this.duration === this.data.duration ? Math.round(this.share * times.length) : at;
    this.at = Math.min(place, times.length - 1);
    this.moved = this.at > 0;
    this.duration = this.data.duration;
    this.play(false);
  }

  /** The moment under the cursor, and then the one farthest from any that is read, so the whole shape shows early. */
  next() {
    const read = this.frames.flatMap((frame, moment) => (frame ? [moment] : []));
    if (read.length === this.frames.length) return this.finish();
    const gaps = this.frames.map((_, moment) => Math.min(...read.map((other) => Math.abs(other - moment))));
    this.ask({ moment: gaps[this.at] ? this.at : gaps.indexOf(Math.max(...gaps)) });
  }

  /** The first moment may not show the clip's best class. Unless the user has chosen, go to where it scores highest. */
  finish() {
    if (!this.moved && !this.picked) this.go(this.clip.ranked[0].line.order[0]);
    this.sendReport();
  }

  receive(frame, { moment }) {
    this.frames = this.frames.with(moment, frame);
  }

  still() {
    return { moment: this.shown };
  }

  go(at) {
    this.at = at;
    this.moved = true;
    this.draw();
  }

  play(playing) {
    clearInterval(this.timer);
    const { times } = this.data;
    const step = () => (this.at + 1 < times.length ? this.go(this.at + 1) : this.play(false));
    this.timer = playing && setInterval(step, 1000 * Math.min(LONGEST_STEP, times[1] ?? 0));
    if (playing && this.at === times.length - 1) this.go(0);
    setText(this.button, playing ? "Pause" : "Play");
  }

  draw() {
    const { frames, at, viewer } = this;
    const { times, duration, warnings } = this.data;
    this.share = at / times.length;
    this.announce(this.errorText || warnings.join(" ") || (!viewer && "Reading the video…"));
    if (!viewer) return;
    const { view } = viewer;
    this.clipChanged([frames, view.k_plus, view.k_minus, view.alpha, view.beta], () => {
      this.clip = poolClip(frames, view);
    });
    const { read, ranked } = this.clip;
    this.shown = read.reduce((best, one) => (Math.abs(one - at) < Math.abs(best - at) ? one : best));
    this.showFrame(frames[this.shown], ranked[0].label);
    const { label } = viewer.view;
    this.chartChanged([this.clip, label], () => this.timeline.draw(this.clip, frames, times, label));
    this.timeline.point(at, times);
    setText(this.time, `${clock(times[this.shown])} / ${clock(duration)}`);
    setText(this.progress, `${read.length < times.length ? `${read.length} of ` : ""}${times.length} moments`);
  }

  close() {
    clearInterval(this.timer);
  }
}
