"use strict";

const GRIP = 6; // pixels from a boundary within which a drag takes hold of it
const WIDEST = 8e6; // pixels; browsers cannot lay out much more
const RULER_STEPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400];

/** The zoomable view. wavesurfer.js plays, scrolls and draws the waveform; the rest follows its scroll. */
class Stage {
  constructor(editor, { peaks, spectrogram }, sound) {
    Object.assign(this, { editor, edits: editor.edits, drag: null, frame: 0 });
    this.duration = this.edits.duration;
    this.closest = Math.min(peaks.length, WIDEST) / this.duration;
    this.spectrogram = new Spectrogram($("spectrogram"), spectrogram, () => this.redraw());
    this.player = WaveSurfer.create({
      container: $("waveform"),
      url: URL.createObjectURL(sound),
      peaks: [peaks],
      duration: this.duration,
      height: $("waveform").clientHeight,
      cursorWidth: 0,
      interact: false,
      hideScrollbar: true,
      autoCenter: false,
      ...this.waveColours(),
    });
    for (const event of ["redraw", "scroll", "resize"]) this.player.on(event, () => this.redraw());
    this.player.on("timeupdate", () => this.placePlayhead());
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.player.setOptions(this.waveColours());
    new ResizeObserver(() => this.redraw()).observe($("stage"));
    this.listen($("overlay"), $("overview"));
  }

  waveColours() {
    return { waveColor: themeColour("wave"), progressColor: themeColour("wave") };
  }

  get width() { return this.player.getWidth(); }
  get pixelsPerSecond() { return this.player.getWrapper().getBoundingClientRect().width / this.duration; }
  get start() { return this.player.getScroll() / this.pixelsPerSecond; }
  get span() { return this.width / this.pixelsPerSecond; }
  xOf(time) { return (time - this.start) * this.pixelsPerSecond; }

  timeOf(event) {
    const x = event.clientX - $("overlay").getBoundingClientRect().left;
    return Math.min(Math.max(this.start + x / this.pixelsPerSecond, 0), this.duration);
  }

  /** Show `span` seconds, with `time` at `share` of the width. */
  view(span, time, share = 0.5) {
    const wanted = Math.min(this.width / span, this.closest);
    const scale = wanted * this.duration <= this.width + 1 ? 0 : wanted;
    if (Math.abs(scale - this.player.options.minPxPerSec) > 1e-6 * scale) this.player.zoom(scale);
    this.player.setScroll(time * this.pixelsPerSecond - share * this.width);
    this.redraw();
  }

  zoom(factor, time = this.editor.time) {
    const share = this.xOf(time) / this.width;
    if (share >= 0 && share <= 1) this.view(this.span / factor, time, share);
    else this.view(this.span / factor, this.start + this.span / 2);
  }

  /** Bring a segment into view, at a size at which its boundaries can be handled. */
  reveal({ start, end }) {
    const fits = end - start < this.span && (end - start) * this.pixelsPerSecond > 40;
    if (fits && start >= this.start && end <= this.start + this.span) return;
    this.view(fits ? this.span : Math.max(1.6 * (end - start), Math.min(20 * (end - start), 30)), (start + end) / 2);
  }

  listen(overlay, overview) {
    overlay.onpointerdown = (event) => {
      if (event.button) return;
      overlay.setPointerCapture(event.pointerId);
      const time = this.timeOf(event);
      this.drag = { x: event.clientX, from: time, to: time, boundary: this.boundaryNear(time), moved: false };
    };
    overlay.onpointermove = (event) => {
      const [drag, time] = [this.drag, this.timeOf(event)];
      if (!drag) {
        overlay.style.cursor = this.boundaryNear(time) ? "col-resize" : "pointer";
        overlay.title = this.edits.segments[this.edits.indexAt(time)].label ?? "";
        return;
      }
      drag.moved ||= Math.abs(event.clientX - drag.x) > (drag.boundary ? 1 : 4);
      drag.to = drag.boundary ? this.edits.allowedBoundary(drag.boundary, time) : time;
      this.redraw();
    };
    overlay.onpointerup = () => {
      const drag = this.drag;
      this.drag = null;
      if (!drag) return;
      if (!drag.moved) this.editor.playFrom(drag.from);
      else if (drag.boundary) this.edits.moveBoundary(drag.boundary, drag.to);
      else this.editor.mark(Math.min(drag.from, drag.to), Math.max(drag.from, drag.to));
      this.redraw();
    };
    overlay.onpointercancel = () => {
      this.drag = null;
      this.redraw();
    };
    overlay.addEventListener("wheel", (event) => {
      const distance = (event.deltaX + event.deltaY) * (event.deltaMode ? 30 : 1);
      if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(-Math.min(Math.max(distance, -40), 40) / 100), this.timeOf(event));
      else if (this.span < this.duration) this.player.setScroll(this.player.getScroll() + distance);
      else return;
      event.preventDefault();
    }, { passive: false });
    overview.onpointerdown = overview.onpointermove = (event) => {
      if (event.buttons !== 1) return;
      overview.setPointerCapture(event.pointerId);
      this.view(this.span, (event.offsetX / overview.clientWidth) * this.duration);
    };
  }

  /** The index of the segment whose start is within reach, or 0. */
  boundaryNear(time) {
    const index = this.edits.indexAt(time);
    const { start, end } = this.edits.segments[index];
    const [nearest, distance] = time - start < end - time ? [index, time - start] : [index + 1, end - time];
    return nearest < this.edits.segments.length && distance * this.pixelsPerSecond <= GRIP ? nearest : 0;
  }

  redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.spectrogram.draw(this.start, this.pixelsPerSecond);
      this.drawOverlay();
      this.drawOverview();
      this.placePlayhead();
    });
  }

  placePlayhead() {
    $("playhead").style.transform = `translateX(${this.xOf(this.editor.time)}px)`;
    $("time").textContent = clock(this.editor.time, 2);
  }

  drawOverlay() {
    const [context, width, height] = prepareCanvas($("overlay"));
    const [top, laneHeight, waveBottom] = [$("lane").offsetTop, $("lane").offsetHeight, $("spectrogram").offsetTop];
    const [start, scale, { segments }] = [this.start, this.pixelsPerSecond, this.edits];
    const drag = this.drag?.moved ? this.drag : null;
    const x = (time) => Math.min(Math.max((time - start) * scale, -10), width + 10);
    const edge = (index) => x(index && drag?.boundary === index ? drag.to : segments[index]?.start ?? this.duration);
    const fill = (colour, alpha, ...box) => {
      Object.assign(context, { fillStyle: colour, globalAlpha: alpha });
      context.fillRect(...box);
      context.globalAlpha = 1;
    };
    const [ink, card] = [themeColour("ink"), themeColour("card")];
    this.drawRuler(context, width, top);
    context.font = "600 12px system-ui, sans-serif";
    const last = Math.min(this.edits.indexAt(start + width / scale) + 1, segments.length - 1);
    for (let index = Math.max(this.edits.indexAt(start) - 1, 0); index <= last; index++) {
      const { label, confidence, checked } = segments[index];
      const [left, size, colour] = [edge(index), edge(index + 1) - edge(index), this.editor.colourOf(label)];
      fill(colour, label === null ? 0.15 : 1, left, top, size, laneHeight);
      if (label !== null) fill(colour, 0.16, left, top + laneHeight, size, waveBottom - top - laneHeight);
      if (index && Math.min(size, left - edge(index - 1)) > 4) {
        fill(card, 1, left - 1, top, 2, laneHeight);
        fill(ink, 0.35, left - 0.5, top + laneHeight, 1, waveBottom - top - laneHeight);
        fill("#fff", 0.7, left - 0.5, waveBottom, 1, height);
      }
      const room = Math.min(left + size, width) - Math.max(left, 0) - 14;
      if (label !== null && room > 6) {
        const note = checked ? "  ✓" : confidence === null ? "" : `  ${percent(confidence)}`;
        context.fillStyle = inkOn(colour);
        context.fillText(fitText(context, label, note, room), Math.max(left, 0) + 8, top + laneHeight / 2);
      }
    }
    const marked = drag && !drag.boundary ? { start: drag.from, end: drag.to } : this.editor.marked;
    const [left, right] = marked ? [x(marked.start), x(marked.end)] : [0, 1].map((n) => edge(this.editor.index + n));
    if (marked) fill(themeColour("accent"), 0.25, left, top, right - left, height);
    Object.assign(context, { strokeStyle: ink, lineWidth: 2 });
    context.strokeRect(left, top + 1, right - left, waveBottom - top - 2);
    for (const side of [left, right]) fill("#fff", 1, side - 1, waveBottom, 2, height);
  }

  drawRuler(context, width, height) {
    const [start, scale] = [this.start, this.pixelsPerSecond];
    const step = RULER_STEPS.find((seconds) => seconds * scale >= 80) ?? RULER_STEPS.at(-1);
    Object.assign(context, { fillStyle: themeColour("faint"), font: "11px system-ui, sans-serif", textBaseline: "middle" });
    for (let n = Math.floor(start / step); (n * step - start) * scale < width; n++) {
      const x = Math.round((n * step - start) * scale);
      context.fillRect(x, height - 14, 1, 14);
      context.fillText(clock(n * step, step < 0.1 ? 2 : step < 1 ? 1 : 0), x + 5, height - 10);
    }
  }

  drawOverview() {
    const [context, width, height] = prepareCanvas($("overview"));
    const scale = width / this.duration;
    for (let x = 0; x < width; x++) {
      const { label } = this.edits.segments[this.edits.indexAt((x + 0.5) / scale)];
      context.fillStyle = this.editor.colourOf(label);
      if (label !== null) context.fillRect(x, 5, 1.5, height - 10);
    }
    const [left, size] = [this.start * scale, Math.max(this.span * scale, 4)];
    Object.assign(context, { fillStyle: themeColour("soft"), globalAlpha: 0.45 });
    context.fillRect(0, 0, left, height);
    context.fillRect(left + size, 0, width, height);
    Object.assign(context, { strokeStyle: themeColour("ink"), lineWidth: 1.5, globalAlpha: 0.8 });
    context.roundRect(left + 1, 1, size - 2, height - 2, 5);
    context.stroke();
  }
}

function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function inkOn(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue > 140 ? "#10151c" : "#ffffff";
}

/** The label with its note, or without, or as much of it as fits. */
function fitText(context, label, note, room) {
  if (context.measureText(label + note).width <= room) return label + note;
  const share = room / context.measureText(label).width;
  const letters = [...label];
  const count = Math.floor(letters.length * share) - 2;
  return share >= 1 ? label : count >= 3 ? `${letters.slice(0, count).join("")}…` : "";
}
