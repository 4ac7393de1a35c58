// The browser's half of the widgets: it shows Python's pictures and reports what the user does.

const REPLAY_MS = 300;

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function follow(model, name, show) {
  model.on(`change:${name}`, show);
  show();
}

function playControls(model, table, bar) {
  const [width, height] = model.get("_size");
  // One drag is under way at a time, so a slow kernel never falls behind the hand.
  let busy = false;
  const send = (event) => {
    busy = true;
    model.send(event);
  };
  model.on("msg:custom", () => (busy = false));
  const report = (kind, event) => {
    const box = table.getBoundingClientRect();
    const x = ((event.clientX - box.left) * width) / box.width;
    const y = ((event.clientY - box.top) * height) / box.height;
    send({ kind, x, y, seconds: Date.now() / 1000 });
  };
  table.classList.add("solitario-playable");
  table.onpointerdown = (event) => {
    if (event.button !== 0) return;
    table.setPointerCapture(event.pointerId);
    report("press", event);
  };
  table.onpointermove = (event) => event.buttons & 1 && !busy && report("drag", event);
  table.onpointerup = (event) => event.button === 0 && report("release", event);

  const commands = { undo: "Undo", hint: "Hint", restart: "Restart", new_deal: "New deal" };
  for (const [kind, textContent] of Object.entries(commands)) {
    add(bar, "button", { textContent, onclick: () => send({ kind }) });
  }
}

function replayControls(model, bar, root) {
  const last = model.get("_moves");
  const go = (position) => {
    model.set("position", Math.max(0, Math.min(last, position)));
    model.save_changes();
  };
  const step = (moves) => go(model.get("position") + moves);
  let timer = null;
  const stop = () => {
    clearInterval(timer);
    timer = null;
    toggle.textContent = "Play";
  };
  const start = () => {
    if (model.get("position") === last) go(0);
    timer = setInterval(() => (model.get("position") < last ? step(1) : stop()), REPLAY_MS);
    toggle.textContent = "Pause";
  };
  const toggle = add(bar, "button", { textContent: "Play" });
  toggle.onclick = () => (timer ? stop() : start());
  add(bar, "button", { textContent: "Back", onclick: () => step(-1) });
  add(bar, "button", { textContent: "Next", onclick: () => step(1) });
  const slider = add(bar, "input", { type: "range", min: 0, max: last, ariaLabel: "Move" });
  slider.oninput = () => go(slider.valueAsNumber);
  follow(model, "position", () => (slider.value = model.get("position")));

  const marks = add(root, "div", { className: "solitario-bar" });
  for (const [label, position] of model.get("_marks")) {
    add(marks, "button", { textContent: `Move ${position}: ${label}`, onclick: () => go(position) });
  }
  return stop;
}

function render({ model, el }) {
  const root = add(el, "div", { className: "solitario" });
  const table = add(root, "img", { alt: "The card table", draggable: false });
  const message = add(root, "div", { className: "solitario-message", role: "status" });
  const bar = add(root, "div", { className: "solitario-bar" });
  follow(model, "message", () => (message.textContent = model.get("message")));
  follow(model, "_frame", () => {
    const old = table.src;
    table.src = URL.createObjectURL(new Blob([model.get("_frame")], { type: "image/jpeg" }));
    URL.revokeObjectURL(old);
  });
  if (model.get("_kind") === "replay") return replayControls(model, bar, root);
  playControls(model, table, bar);
}

export default { render };
