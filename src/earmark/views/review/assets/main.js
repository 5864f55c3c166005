"use strict";

// Okabe and Ito's colours come first, since colour-blind readers tell them apart.
const FIXED_COLOURS = new Map([
  ["speech", "#0072b2"], ["music", "#e69f00"], ["other", "#009e73"], ["speech_over_music", "#cc79a7"],
  ["silence", "#a3abb8"], ["background", "#c2c8d2"], [null, "#a3abb8"],
]);
const COLOURS = [
  "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#f0e442",
  "#6b4fbb", "#8c5a2b", "#99c24d", "#882255", "#2b3f7e",
];

const leastCertainFirst = (a, b) => (a.confidence ?? 2) - (b.confidence ?? 2) || a.start - b.start;

function bytesOf(base64) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(base64);
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
  return bytes;
}

/** What is selected, and what each button and key does to it. */
class Editor {
  constructor(data, sound) {
    Object.assign(this, { stem: data.stem, edits: new Edits(data), index: 0, marked: null, visited: null, problem: "" });
    const peaks = new Float32Array(bytesOf(data.peaks)).map((peak) => peak / 270);
    this.stage = new Stage(this, { peaks, spectrogram: data.spectrogram }, sound);
    this.player = this.stage.player;
    this.edits.addEventListener("change", () => this.refresh());
    this.player.on("play", () => ($("play-text").textContent = "Pause"));
    this.player.on("pause", () => ($("play-text").textContent = "Play"));
    this.player.on("error", () => {
      this.problem = "This browser cannot play Opus sound";
      this.refresh();
    });
    this.player.once("ready", () => {
      this.stage.view(600, 0, 0);
      document.body.dataset.ready = "";
    });
    $("length").textContent = clock(data.duration, 0);
    this.refresh();
  }

  get time() { return Math.min(this.player.getCurrentTime(), this.edits.duration); }
  get selected() { return this.marked ?? this.edits.segments[this.index]; }

  colourOf(label) {
    return FIXED_COLOURS.get(label) ?? this.colours.get(label);
  }

  refresh() {
    const { segments, labels } = this.edits;
    const taken = labels.map((label) => FIXED_COLOURS.get(label));
    const free = COLOURS.filter((colour) => !taken.includes(colour));
    const others = labels.filter((label) => !FIXED_COLOURS.has(label));
    this.colours = new Map(others.map((label, n) => [label, free[n % free.length]]));
    this.index = Math.min(this.index, segments.length - 1);
    this.queue = segments.filter((segment) => segment.label !== null).sort(leastCertainFirst);
    for (const show of [showSelection, showQueue, showStatus]) show(this);
    this.stage.redraw();
  }

  select(index) {
    if (!this.edits.segments[index]) return;
    Object.assign(this, { index, marked: null });
    this.refresh();
  }

  goTo(index) {
    if (!this.edits.segments[index]) return;
    this.select(index);
    this.stage.reveal(this.selected);
    this.player.setTime(this.selected.start);
  }

  mark(start, end) {
    if (end - start < SHORTEST) return;
    this.marked = { start, end };
    this.replay();
    this.refresh();
  }

  play(start, end) {
    // A pause that overtakes a start rejects it, and a real failure is reported by the error event.
    this.player.play(start, end).catch(() => {});
  }

  playFrom(time) {
    this.select(this.edits.indexAt(time));
    this.play(time);
  }

  replay() {
    this.play(this.selected.start, this.selected.end);
  }

  visit(segment) {
    this.visited = segment;
    this.goTo(this.edits.segments.indexOf(segment));
    this.replay();
  }

  next() {
    const waiting = this.queue.filter((segment) => !segment.checked);
    const later = (segment) => !this.visited || leastCertainFirst(segment, this.visited) > 0;
    const segment = waiting.find(later) ?? waiting[0];
    if (segment) this.visit(segment);
  }

  previous() {
    const segment = this.visited && this.queue.findLast((other) => leastCertainFirst(other, this.visited) < 0);
    if (segment) this.visit(segment);
  }

  confirm() {
    if (this.marked) return;
    this.edits.relabel(this.index, this.selected.label);
    this.next();
  }

  relabel(label) {
    const marked = this.marked;
    if (!marked) return this.edits.relabel(this.index, label);
    this.edits.paint(marked.start, marked.end, label);
    this.select(this.edits.indexAt((marked.start + marked.end) / 2));
  }

  split() {
    const time = this.time;
    this.edits.split(time);
    this.select(this.edits.indexAt(time));
  }

  merge(direction) {
    const { index } = this;
    if (this.marked) return;
    this.edits.merge(index, index + direction);
    this.select(Math.max(index + Math.min(direction, 0), 0));
  }

  moveEdge(side, time) {
    if (!Number.isFinite(time)) return this.refresh();
    time = Math.min(Math.max(time, 0), this.edits.duration);
    if (this.marked) {
      const { start, end } = { ...this.marked, [side]: time };
      if (end - start >= SHORTEST) this.marked = { start, end };
      return this.refresh();
    }
    const fixed = this.selected[side === "start" ? "end" : "start"];
    this.edits.moveBoundary(side === "start" ? this.index : this.index + 1, time);
    this.select(this.edits.indexAt(side === "start" ? fixed - SHORTEST / 2 : fixed));
  }

  showChange(index) {
    if (index === null) return;
    this.select(index);
    const { start, end } = this.selected;
    if (end < this.stage.start || start > this.stage.start + this.stage.span) this.stage.reveal(this.selected);
  }

  nudge(direction, finely) {
    this.player.setTime(Math.max(this.time + (direction * this.stage.span) / (finely ? 1000 : 50), 0));
  }

  download() {
    const href = URL.createObjectURL(new Blob([this.edits.asText()], { type: "text/plain;charset=utf-8" }));
    element("a", { href, download: `${this.stem}.txt` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  }
}

function takeSound() {
  const parts = [...document.querySelectorAll(".sound")].map((part) => {
    part.remove();
    return new Blob([bytesOf(part.textContent)]);
  });
  return new Blob(parts, { type: "audio/webm" });
}

const editor = new Editor(JSON.parse($("data").textContent), takeSound());

// By the id of its button, if it has one: an action, then its keys.
const ACTIONS = {
  "play": [() => (editor.player.isPlaying() ? editor.player.pause() : editor.play()), " "],
  "replay": [() => editor.replay(), "r"],
  "next": [() => editor.next(), "n"],
  "previous": [() => editor.previous(), "p"],
  "confirm": [() => editor.confirm(), "enter"],
  "split": [() => editor.split(), "s"],
  "merge": [(event) => editor.merge(event.shiftKey ? -1 : 1), "m"],
  "unlabel": [() => editor.relabel(null), "delete", "backspace"],
  "undo": [(event) => editor.showChange(event.shiftKey ? editor.edits.redo() : editor.edits.undo()), "z", "ctrl z"],
  "redo": [() => editor.showChange(editor.edits.redo()), "y", "ctrl y"],
  "download": [() => editor.download(), "d", "ctrl s"],
  "zoom-in": [() => editor.stage.zoom(2), "+", "="],
  "zoom-out": [() => editor.stage.zoom(0.5), "-"],
  "zoom-all": [() => editor.stage.view(Infinity, 0), "0"],
  "type a label": [() => $("new-label").focus(), "l"],
  "segment before": [() => editor.goTo(editor.index - 1), "arrowup"],
  "segment after": [() => editor.goTo(editor.index + 1), "arrowdown"],
  "earlier": [(event) => editor.nudge(-1, event.shiftKey), "arrowleft"],
  "later": [(event) => editor.nudge(1, event.shiftKey), "arrowright"],
  "start here": [() => editor.moveEdge("start", editor.time), "["],
  "end here": [() => editor.moveEdge("end", editor.time), "]"],
  "unmark": [() => editor.select(editor.index), "escape"],
};
const KEYS = new Map();
for (const [id, [action, ...keys]] of Object.entries(ACTIONS)) {
  $(id)?.addEventListener("click", action);
  for (const key of keys) KEYS.set(key, action);
}
for (let n = 0; n < 9; n++) {
  KEYS.set(`${n + 1}`, () => n < editor.edits.labels.length && editor.relabel(editor.edits.labels[n]));
}

addEventListener("keydown", (event) => {
  const key = event.key?.toLowerCase();
  if (event.target.matches("input, select")) return void (key === "escape" && event.target.blur());
  if (event.target.matches("button") && (key === " " || key === "enter")) return;
  // Many keyboards make brackets with AltGr or Option, which arrive as Alt, or as Ctrl and Alt.
  if (event.altKey && key !== "[" && key !== "]") return;
  const action = KEYS.get((event.ctrlKey || event.metaKey) && !event.altKey ? `ctrl ${key}` : key);
  if (!action) return;
  event.preventDefault();
  action(event);
});

// A click must not leave the focus on a button, or Space would press it again instead of playing.
addEventListener("mousedown", (event) => {
  if (!event.target.closest("button")) return;
  event.preventDefault();
  document.activeElement.blur();
});
addEventListener("beforeunload", (event) => {
  if (!editor.edits.stored && editor.edits.done.length) event.preventDefault();
});
$("new-label-form").onsubmit = (event) => {
  event.preventDefault();
  const input = $("new-label");
  if (input.value.trim()) editor.relabel(editor.edits.labelNamed(input.value));
  input.value = "";
  input.blur();
};
for (const side of ["start", "end"]) {
  $(side).onchange = () => editor.moveEdge(side, $(side).valueAsNumber);
  $(side).onkeyup = (event) => event.key === "Enter" && $(side).blur();
}
$("speed").onchange = () => {
  editor.player.setPlaybackRate(Number($("speed").value), true);
  $("speed").blur();
};
