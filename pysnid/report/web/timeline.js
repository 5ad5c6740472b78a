// The zoomable sheet of ruler, spectrogram and lanes. Only what is near the view is in the page.

import { clock, isolated, make } from "./elements.js";

const MAX_PIXELS_PER_SECOND = 200;
const MAX_SHEET_PIXELS = 8e6; // Browsers cannot lay out much more.
const CROWD = 100; // Marks in a lane.
const THIN = 5; // Pixels.
const FINGER = 22;

function range(first, stop) {
  return Array.from({ length: Math.max(0, stop - first) }, (_, index) => first + index);
}

export class Timeline {
  tiles = new Map();
  lanes = [];
  zoom = 1;
  playhead = 0;
  current;

  names = make("div", { id: "lane-names" });
  ruler = make("div", { id: "ruler", className: "ruler" });
  spectrogram = make("div", { id: "tiles", className: "spectrogram" });
  rows = make("div", { id: "lanes" });
  needle = make("div", { id: "playhead" });
  sheet = make("div", { className: "sheet" }, this.ruler, this.spectrogram, this.rows, this.needle);
  scroller = make("div", { id: "scroller", tabIndex: -1 }, this.sheet);

  /**
   * It fills `container`, and takes the spectrogram's tiles from the address `folder`.
   * `onPick` is told of a click on a mark, and `onSeek` of a click on any other time.
   */
  constructor(container, recording, folder, onPick, onSeek) {
    Object.assign(this, { recording, folder, onPick, onSeek });
    this.duration = Math.max(recording.duration, 0.001);
    const tick = ([text, height]) => make("span", { style: `bottom: ${100 * height}%` }, text);
    const frequencies = Object.entries(recording.frequencies).map(tick);
    const axis = make("div", { id: "frequencies", className: "spectrogram" }, ...frequencies);
    const corner = make("div", { className: "ruler" });
    container.replaceChildren(make("div", { className: "names" }, corner, axis, this.names), this.scroller);

    this.ruler.onclick = this.spectrogram.onclick = (event) => onSeek(this.timeAt(event));
    this.scroller.onscroll = () => this.draw();
    this.scroller.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // A pinch on a trackpad counts as Ctrl.
      event.preventDefault();
      this.zoomBy(2 ** Math.max(-1, Math.min(1, -event.deltaY / 100)), this.timeAt(event));
    };
    new ResizeObserver(() => requestAnimationFrame(() => this.fit())).observe(this.scroller);
    this.zoomBy(0);
  }

  /** A lane may bring a `nameplate`, such as a button, to stand in place of its plain name. */
  show(lanes) {
    this.lanes = lanes;
    for (const lane of lanes) {
      const className = `lane ${lane.kind}`;
      lane.element = make("div", { className, style: `--colour: ${lane.colour}` });
      lane.element.onclick = (event) => {
        const mark = this.markAt(lane, event);
        if (mark) this.onPick(mark, this.timeAt(event));
        else this.onSeek(this.timeAt(event));
      };
      lane.heading = make("div", { className }, lane.nameplate ?? make("bdi", {}, lane.name));
    }
    this.names.replaceChildren(...lanes.map((lane) => lane.heading));
    this.rows.replaceChildren(...lanes.map((lane) => lane.element));
    this.fit();
  }

  /** A long name is never cut: it takes more lines, and its lane keeps level with it. */
  fit() {
    const heights = this.lanes.map((lane) => lane.heading.getBoundingClientRect().height);
    this.lanes.forEach((lane, index) => {
      lane.element.style.marginBlock = `calc((${heights[index]}px - var(--height)) / 2)`;
    });
    this.draw();
  }

  /** Of the view. Not clientWidth, whose rounding the zoom would multiply. */
  get width() {
    return this.scroller.getBoundingClientRect().width;
  }

  get pixelsPerSecond() {
    return (this.zoom * this.width) / this.duration;
  }

  /** The first and last second in view. */
  get view() {
    const start = this.scroller.scrollLeft / this.pixelsPerSecond;
    return [start, start + this.duration / this.zoom];
  }

  shows(time) {
    const [start, end] = this.view;
    return start <= time && time <= end;
  }

  timeAt(event) {
    return (event.clientX - this.sheet.getBoundingClientRect().left) / this.pixelsPerSecond;
  }

  /** Zoom, keeping the anchor's time where it is on the screen. */
  zoomBy(factor, anchor = this.shows(this.playhead) ? this.playhead : null) {
    const [start, end] = this.view;
    anchor ??= (start + end) / 2;
    const widest = Math.min(MAX_SHEET_PIXELS, MAX_PIXELS_PER_SECOND * this.duration);
    this.zoom = Math.max(1, Math.min(this.zoom * factor, widest / this.width));
    this.sheet.style.width = `${100 * this.zoom}%`;
    this.scrollTo(anchor, (anchor - start) / (end - start));
  }

  /** Put a time at a share of the way across the view. */
  scrollTo(time, share) {
    this.scroller.scrollLeft = time * this.pixelsPerSecond - share * this.width;
    this.draw();
  }

  /** Bring a mark into view, zooming in if it is too thin to see. */
  reveal(mark) {
    const pixels = Math.max(mark.end - mark.start, 1) * this.pixelsPerSecond;
    if (pixels < THIN) this.zoomBy(30 / pixels);
    if (!this.shows(mark.start) || !this.shows(mark.end)) this.scrollTo(mark.start, 0.2);
  }

  select(mark) {
    this.current = mark;
    this.draw();
  }

  /** Move the playhead, and turn the page if it has just run out of view. */
  follow(time) {
    if (this.shows(this.playhead) && !this.shows(time)) this.scrollTo(time, 0.05);
    this.playhead = time;
    this.place(this.needle, time);
  }

  draw() {
    if (!this.width) return; // It has left the page.
    const [start, end] = this.view;
    const margin = (end - start) / 2;
    const [from, to] = [Math.max(0, start - margin), Math.min(this.duration, end + margin)];
    const pixel = 1 / this.pixelsPerSecond;
    this.ruler.replaceChildren(...this.ticks(from, to, pixel));
    this.spectrogram.replaceChildren(...this.pictures(from, to, pixel));
    for (const lane of this.lanes)
      lane.element.replaceChildren(...this.marks(lane, from, to, pixel));
  }

  ticks(from, to, pixel) {
    const step = this.recording.tickSteps.find((step) => step >= 70 * pixel) ?? this.duration;
    const last = Math.min(to, this.duration - 45 * pixel);
    return range(Math.ceil(from / step), Math.ceil(last / step)).map((index) =>
      this.place(make("span", {}, clock(index * step, step < 1 ? 1 : 0)), index * step),
    );
  }

  /** The tiles of the coarsest level that still has a column for each pixel. */
  pictures(from, to, pixel) {
    const { levels, tileColumns } = this.recording;
    const level = Math.max(
      0,
      levels.findLastIndex((l) => l.seconds / tileColumns <= pixel),
    );
    const { tiles, seconds } = levels[level] ?? { tiles: 0, seconds: 1 };
    return range(Math.floor(from / seconds), Math.min(tiles, Math.ceil(to / seconds))).map(
      (index) => {
        const src = `${this.folder}/${level}-${index}.jpg`;
        if (!this.tiles.has(src))
          this.tiles.set(src, make("img", { src, alt: "", draggable: false }));
        return this.place(this.tiles.get(src), index * seconds, (index + 1) * seconds);
      },
    );
  }

  /** A lane's marks as buttons. In a crowd the thin ones are painted, which is far cheaper. */
  marks(lane, from, to, pixel) {
    const near = lane.marks.filter((mark) => mark.end >= from && mark.start <= to);
    const isPainted = (mark) => near.length > CROWD && mark.end - mark.start < THIN * pixel;
    const buttons = near.filter((mark) => !isPainted(mark) || mark === this.current);
    const canvas = make("canvas", { width: Math.ceil((to - from) / pixel), height: 20 });
    const brush = canvas.getContext("2d");
    brush.fillStyle = lane.colour;
    for (const { start, end, height = 1 } of near.filter(isPainted)) {
      const width = Math.max(0.5, (end - start) / pixel);
      brush.fillRect((start - from) / pixel, canvas.height, width, -height * canvas.height);
    }
    return [this.place(canvas, from, to), ...buttons.map((mark) => this.button(mark))];
  }

  button(mark) {
    const title = () => mark.texts.filter(Boolean).map(isolated).join(" · ");
    mark.element ??= make("button", { title: title(), tabIndex: -1 });
    if (mark.label)
      mark.element.textContent = (mark.end - mark.start) * this.pixelsPerSecond > 22 ? mark.label : "";
    const looks = [mark.look, mark.isHeard && "heard", mark === this.current && "current"];
    mark.element.className = ["mark", ...looks.filter(Boolean)].join(" ");
    if (mark.height) mark.element.style.height = `${100 * mark.height}%`;
    return this.place(mark.element, mark.start, mark.end);
  }

  /** The mark that was clicked, or else one within a few pixels. */
  markAt(lane, event) {
    const time = this.timeAt(event);
    const reach = event.pointerType === "touch" ? FINGER : THIN;
    const distance = (mark) => Math.max(mark.start - time, time - mark.end);
    const close = lane.marks.filter((mark) => distance(mark) * this.pixelsPerSecond < reach);
    close.sort((a, b) => distance(a) - distance(b));
    return lane.marks.find((mark) => mark.element === event.target) ?? close[0];
  }

  place(element, start, end) {
    element.style.left = `${(100 * start) / this.duration}%`;
    if (end > start) element.style.width = `${(100 * (end - start)) / this.duration}%`;
    return element;
  }
}
