"use strict";

const QUEUE_ROWS = 100;

function $(id) {
  return document.getElementById(id);
}

/** Children that are strings become text, never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function clock(seconds, decimals) {
  const rounded = Number(seconds.toFixed(decimals));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

function percent(share) {
  return `${Math.round(100 * share)}%`;
}

function labelButton(editor, label, onclick, ...rest) {
  const name = element("span", { className: "name", title: label }, label);
  const button = element("button", { onclick }, element("span", { className: "swatch" }), name, ...rest);
  button.style.setProperty("--colour", editor.colourOf(label));
  return button;
}

/** Replace a panel's buttons, and leave the keyboard's focus where it was. */
function refill(panel, children) {
  const focused = [...panel.querySelectorAll("button")].indexOf(document.activeElement);
  panel.replaceChildren(...children);
  panel.querySelectorAll("button")[focused]?.focus();
}

function showSelection(editor) {
  const { edits, marked, index } = editor;
  const { start, end, label, confidence, checked } = marked ?? edits.segments[index];
  $("selection-title").textContent = marked
    ? "Marked stretch: give it a label"
    : `Segment ${index + 1} of ${edits.segments.length}: ${label ?? "no label"}`;
  const verdict = checked ? "checked" : confidence == null ? "" : `${percent(confidence)} sure`;
  const facts = [`${clock(start, 2)} to ${clock(end, 2)}`, `${(end - start).toFixed(2)} s`, verdict];
  $("selection-facts").textContent = facts.filter(Boolean).join(" · ");
  $("start").value = start.toFixed(3);
  $("end").value = end.toFixed(3);
  refill($("labels"), edits.labels.slice(0, QUEUE_ROWS).map((name, n) => {
    const button = labelButton(editor, name, () => editor.relabel(name), n < 9 ? element("kbd", {}, `${n + 1}`) : "");
    button.setAttribute("aria-pressed", name === label);
    return button;
  }));
  if ($("known-labels").children.length !== edits.labels.length) {
    $("known-labels").replaceChildren(...edits.labels.map((value) => element("option", { value })));
  }
  $("confirm").disabled = Boolean(marked);
  $("merge").disabled = Boolean(marked) || index === edits.segments.length - 1;
}

function showQueue(editor) {
  const [queue, current] = [editor.queue, editor.edits.segments[editor.index]];
  const checked = queue.filter((segment) => segment.checked).length;
  $("queue-title").textContent = queue.some((s) => s.confidence !== null) ? "Least certain first" : "Segments";
  Object.assign($("progress"), { max: queue.length || 1, value: checked });
  $("checked").textContent = `${checked} of ${queue.length} checked`;
  // The list stays where the stepping has got to, whatever else is selected meanwhile.
  const reached = editor.visited ? queue.findLastIndex((segment) => leastCertainFirst(segment, editor.visited) <= 0) : 0;
  const first = Math.max(reached - QUEUE_ROWS / 2, 0);
  refill($("queue"), queue.slice(first, first + QUEUE_ROWS).map((segment) => {
    const button = labelButton(
      editor,
      segment.label,
      () => editor.visit(segment),
      element("span", { className: "hint" }, `${clock(segment.start, 1)} to ${clock(segment.end, 1)}`),
      element("span", { className: "confidence" }, segment.confidence === null ? "" : percent(segment.confidence)),
      element("span", {}, segment.checked ? "✓" : ""),
    );
    button.classList.toggle("checked", segment.checked);
    button.setAttribute("aria-current", segment === current);
    button.tabIndex = segment === queue[reached] ? 0 : -1;
    return element("li", {}, button);
  }));
  $("queue").scrollTop = ($("queue").children[reached - first]?.offsetTop ?? 0) - $("queue").clientHeight / 3;
}

function showStatus({ edits, problem }) {
  const count = `${edits.done.length} edit${edits.done.length === 1 ? "" : "s"}`;
  const unsaved = edits.stored ? "" : "This browser cannot store edits: download them before you leave";
  $("status").textContent = unsaved || problem || (edits.done.length ? `${count}, kept in this browser` : "No edits yet");
  $("status").classList.toggle("alarm", Boolean(unsaved || problem));
  $("undo").disabled = !edits.done.length;
  $("redo").disabled = !edits.undone.length;
}
