"use strict";

const SHORTEST = 0.001; // seconds

/**
 * Segments that cover the recording with no gaps; an unlabelled stretch has the label null.
 * Every edit replaces a run of segments by another. Only the edits are stored, so undo outlasts a reload.
 */
class Edits extends EventTarget {
  constructor({ key, duration, segments, labels }) {
    super();
    Object.assign(this, { key: `earmark:${key}`, duration, givenLabels: labels, original: [], stored: true });
    let time = 0;
    const add = (end, label, confidence) => {
      this.original.push({ start: time, end, label, confidence, checked: false });
      time = end;
    };
    for (const [start, end, label, confidence] of segments) {
      if (start - time > SHORTEST) add(start, null, null);
      add(end, label, confidence);
    }
    if (duration - time > SHORTEST || !this.original.length) add(duration, null, null);
    this.restore();
    // Another tab on the same recording must not overwrite what was done in this one.
    addEventListener("storage", (event) => event.key === this.key && this.restore());
  }

  restore() {
    let saved = null;
    try {
      saved = JSON.parse(localStorage.getItem(this.key));
    } catch {
      this.stored = false;
    }
    this.done = saved?.done ?? [];
    this.undone = saved?.undone ?? [];
    this.labels = saved?.labels ?? [...this.givenLabels];
    this.segments = [...this.original];
    for (const { at, removed, added } of this.done) this.splice(at, removed, added);
    this.dispatchEvent(new Event("change"));
  }

  store() {
    try {
      localStorage.setItem(this.key, JSON.stringify({ done: this.done, undone: this.undone, labels: this.labels }));
      this.stored = true;
    } catch {
      this.stored = false;
    }
    this.dispatchEvent(new Event("change"));
  }

  splice(at, removed, added) {
    this.segments.splice(at, removed.length, ...added);
  }

  replace(at, count, added) {
    const removed = this.segments.slice(at, at + count);
    if (JSON.stringify(removed) === JSON.stringify(added)) return;
    this.splice(at, removed, added);
    this.done.push({ at, removed, added });
    this.undone = [];
    this.store();
  }

  /** Undo and redo return the index of the first segment that changed, or null. */
  undo() {
    const edit = this.done.pop();
    if (!edit) return null;
    this.splice(edit.at, edit.added, edit.removed);
    this.undone.push(edit);
    this.store();
    return edit.at;
  }

  redo() {
    const edit = this.undone.pop();
    if (!edit) return null;
    this.splice(edit.at, edit.removed, edit.added);
    this.done.push(edit);
    this.store();
    return edit.at;
  }

  indexAt(time) {
    let [low, high] = [0, this.segments.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.segments[middle].end <= time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** The label that a typed name means: a known one, in whatever spelling, or a new one. */
  labelNamed(typed) {
    const name = typed.trim().replace(/\s+/g, " ");
    const key = (text) => (/\p{L}.*\p{L}/su.test(text) ? text.toLowerCase() : text).replace(/\s+/g, "_");
    const known = this.labels.find((label) => key(label) === key(name));
    if (known === undefined) this.labels.push(name);
    return known ?? name;
  }

  relabel(index, label) {
    this.replace(index, 1, [{ ...this.segments[index], label, checked: true }]);
  }

  /** Make one segment of a stretch, whatever was there. */
  paint(start, end, label) {
    const [first, last] = [this.indexAt(start), this.indexAt(end)];
    const [before, after] = [{ ...this.segments[first], end: start }, { ...this.segments[last], start: end }];
    const painted = { start, end, label, confidence: null, checked: true };
    const parts = [painted];
    if (before.end - before.start >= SHORTEST) parts.unshift(before);
    else painted.start = before.start;
    if (after.end - after.start >= SHORTEST) parts.push(after);
    else painted.end = after.end;
    this.replace(first, last - first + 1, parts);
  }

  split(time) {
    const index = this.indexAt(time);
    const whole = this.segments[index];
    if (Math.min(time - whole.start, whole.end - time) < SHORTEST) return;
    this.replace(index, 1, [{ ...whole, end: time }, { ...whole, start: time }]);
  }

  /** The segment at `index` takes in its neighbour, and keeps its own label. */
  merge(index, neighbour) {
    if (!this.segments[neighbour]) return;
    const first = Math.min(index, neighbour);
    const [{ start }, { end }] = this.segments.slice(first, first + 2);
    this.replace(first, 2, [{ ...this.segments[index], start, end }]);
  }

  /** The nearest time to which the boundary before `index` can go with no segment vanishing. */
  allowedBoundary(index, time) {
    const [before, after] = [this.segments[index - 1], this.segments[index]];
    const allowed = Math.min(Math.max(time, before.start + SHORTEST), after.end - SHORTEST);
    return allowed > before.start ? allowed : after.start;
  }

  moveBoundary(index, time) {
    const [before, after] = [this.segments[index - 1], this.segments[index]];
    if (before && after) {
      time = this.allowedBoundary(index, time);
      this.replace(index - 1, 2, [{ ...before, end: time }, { ...after, start: time }]);
    } else if (after && time > after.start && time < after.end) {
      this.paint(after.start, time, null);
    } else if (before && time > before.start && time < before.end) {
      this.paint(time, before.end, null);
    }
  }

  /** Audacity's label format. */
  asText() {
    const line = ({ start, end, label }) => `${start.toFixed(6)}\t${end.toFixed(6)}\t${label.replace(/[\t\r\n]/g, " ")}\n`;
    return this.segments.filter((segment) => segment.label !== null).map(line).join("");
  }
}
